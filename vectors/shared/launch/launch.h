// For an experiment whose launch may be refused, killed or left hanging.
#pragma once

#include "vectors/vector.h"

namespace esc::vectors {

using host::LabHost;
using host::Role;

inline constexpr const char* kSlots = "slots";

std::optional<std::uint64_t> limit_of(const Target& target, std::string_view name);
// For a hook that stands in for `launch`.
Exempt without_launcher(std::string hook);

// For a row that looks at the sandbox's processes, which the host cannot in a guest that boxes
// share.
std::optional<std::string> in_shared_guest(const Target& target);
// It is an error if the probe ran in such a guest, though the target does not say so.
Status check_in_sight(const Launch& launch);

// Serves the loop until `done` holds, for something that the kernel does not announce.
bool poll_until(LabHost& lab_host, const std::function<bool()>& done, sys::Duration limit);

using OnPause = std::function<void(std::size_t earlier_pauses)>;

// Gives the launch its one step, and no terminal whose hang-up would end what the launcher leaves
// behind; that is killed as the launch is destroyed. Where resume messages can reach the probe, the
// step gets the argument "may_pause", and each pause runs `on_pause`. With none, the step is held
// until `finish`.
Status track(Launch& launch, Step step, OnPause on_pause = {});
Result<std::unique_ptr<Launch>> make_tracked(LabHost& lab_host, Role role, Step step,
                                             OnPause on_pause = {});

// Before the start: a sandbox is launched by this hook, and a control as ever.
void use_hook(Launch& launch, std::string_view hook, const target::Values& values);

// These take a tracked launch.
std::size_t pauses_served(const Launch& launch);
// The live processes that came with it: those that name its instance or its mark, and new VMMs.
std::vector<pid_t> processes_of(const Launch& launch);
// It is an error if the sandbox has a VMM that `processes_of` cannot recognise.
Status check_recognised(const Launch& launch);
void kill_processes(const Launch& launch);

// Keeps those that pass, if any does.
void prefer(std::vector<pid_t>& pids, const std::function<bool(pid_t)>& passes);
// The VMMs on the host, if the target has any. One program may be both the VMM and the command that
// starts it, so where some hold a vCPU, the others are left out.
std::vector<pid_t> vmms_of(const Target& target);
std::string program_name(pid_t pid);

}  // namespace esc::vectors
