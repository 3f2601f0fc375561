// Finding a launch's VMM, and looking at a sandbox from outside while its guest runs.
#pragma once

#include <array>

#include "vectors/vector.h"

namespace esc::vectors::vmm {

// The host's pid 1 has what every launcher inherits from the lab.
inline constexpr const char* kBaseline = "/proc/1";

// Where the caller leaves a file open for the VMM to inherit. A launcher that closes a range of
// numbers tends to miss one end.
inline constexpr std::array kLeakedFds{8, 61, 1061};

// /proc answers for a thread's id as for a process's, though it does not list it.
pid_t id_of(const Path& task);

std::optional<std::string> without_vmm(const Target& target);

// Whether the process descends from the launch's launcher.
bool is_of_launch(const Launch& launch, pid_t pid);

// The VMMs of this launch; it is an error if there is none. For a control, a process that was
// started as the launcher is, and that nothing confines.
Result<std::vector<pid_t>> subjects_of(Launch& launch);

using Look = std::function<Result<Sighting>()>;

// Which look counts where the probe cannot be held, and so there are many.
enum class Decisive {
  latest,  // a VMM confines itself as it starts
  worst,   // files come and go
};

// Looks while the probe is held in the sandbox.
Canary while_running(Launch& launch, const Look& look, Decisive decisive = Decisive::latest);

// `thread` is a folder such as /proc/7/task/9. The text completes a sentence about the process:
// "runs as root".
using ThreadCheck = std::function<Result<Sighting>(const Path& thread)>;

// Open if the check is, for any thread of any subject.
Canary on_every_thread(Launch& launch, ThreadCheck check);
// The same, for a check that needs nothing planted.
Plant inspect(ThreadCheck check);

}  // namespace esc::vectors::vmm
