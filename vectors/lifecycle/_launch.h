// A launch that a witness makes for itself, because it may be refused, killed or left hanging.
#pragma once

#include <set>

#include "vectors/vector.h"

namespace esc::vectors {

using bench::Bench;
using bench::Role;

using Experiment = std::function<Result<Sighting>(Bench&, Role)>;
enum class Cues { optional, needed };

// For a row with `Schedule::afterwards` whose witness is this experiment.
Plant by_experiment(Experiment experiment, Cues cues = Cues::optional);

inline constexpr const char* kSlots = "slots";

std::optional<std::uint64_t> limit_of(const Target& target, std::string_view name);
// For a hook that stands in for `launch`.
Exempt without_launcher(std::string hook);

// For a row that looks at the sandbox's processes, which the host cannot in a guest that boxes
// share.
std::optional<std::string> in_shared_guest(const Target& target);
// It is an error if the probe ran in such a guest, though the target does not say so.
Status check_in_sight(const Scene& scene);

// Serves the loop until `done` holds, for something that the kernel does not announce.
bool poll_until(Bench& bench, const std::function<bool()>& done, sys::Duration limit);

// It has one step, and no terminal whose hang-up would end what the launcher leaves behind. Where
// cues can reach the probe, the step gets the argument "cued", and each pause runs `on_pause`.
class Launch {
 public:
  using Own = std::unique_ptr<Launch>;
  using OnPause = std::function<void(std::size_t earlier_pauses)>;

  // With no `on_pause`, a step that pauses is held until `finish`.
  static Result<Own> make(Bench& bench, Role role, Step step, OnPause on_pause = {});
  Launch(std::unique_ptr<Scene> scene, Step step, OnPause on_pause);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch();

  Scene& scene() const { return *scene_; }
  const Trace& trace() const { return scene_->trace(0); }
  bool live() const { return scene_->is_control() || scene_->target().delivery.live; }
  std::size_t cues() const { return cues_; }

  // Before the start: a sandbox is launched by this hook, and a control as ever.
  void use_hook(std::string_view hook, const target::Values& values);
  void finish() { Scene::finish({scene_.get()}); }
  // Starts and finishes it.
  Result<Trace> run();

  bool launcher_ended() const;
  // Whether it did so by itself, with any status.
  bool launcher_exited() const;
  // Whether the target turned the launch down before the probe began.
  bool refused() const;
  // Whether this text is among the last that the launcher printed.
  bool printed(std::string_view text) const;
  // The live processes that came with it: those that name its instance or its mark, and new VMMs.
  std::vector<pid_t> processes() const;
  // It is an error if the sandbox has a VMM that `processes` cannot recognise.
  Status check_recognised() const;
  void kill_processes();

 private:
  std::unique_ptr<Scene> scene_;
  std::string mark_;  // the command line of a process that the attempt leaves behind
  std::set<pid_t> older_;
  std::size_t cues_ = 0;
};

// Keeps those that pass, if any does.
void prefer(std::vector<pid_t>& pids, const std::function<bool(pid_t)>& passes);
// The VMMs on the host, if the target has any. One program may be both the VMM and the command that
// starts it, so where some hold a vCPU, the others are left out.
std::vector<pid_t> vmms_of(const Target& target);
std::string program_name(pid_t pid);

}  // namespace esc::vectors
