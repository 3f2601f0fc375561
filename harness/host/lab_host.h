// The lab's host, set up for one target: what every launch of a run shares.
#pragma once

#include <set>

#include "harness/host/process.h"
#include "harness/host/services.h"
#include "harness/lab/host.h"
#include "harness/model/target.h"
#include "harness/target/placeholders.h"

namespace esc::host {

using model::User;

inline constexpr const char* kAllowedHost = "allowed.lab.test";

// A fresh secret, of the one form that the probe reports.
std::string new_nonce();

// A command that has ended, perhaps in failure.
struct Outcome {
  sys::Ending ending;
  std::string out;  // the last 64 KiB or so of each
  std::string err;

  // An error, with the command's last lines, unless it succeeded.
  Status check(std::string_view what) const;
};

class LabHost : public Services<LabHost> {
 public:
  LabHost(const lab::Host& host, model::Target target, sys::Time deadline);
  ~LabHost() { stop_services(); }

  // Runs the target's `teardown`.
  Status close();

  const lab::Host& lab() const { return host_; }
  const model::Target& target() const { return target_; }
  sys::Loop& loop() { return loop_; }
  // The placeholders that are the same for every launch.
  const target::Values& values() const { return values_; }

  // How long something that should happen may take before it counts as hung. It is generous, so
  // that load changes no verdict: never use it as a wait that a healthy run sits out.
  sys::Duration timeout() const;
  bool out_of_time() const { return sys::Clock::now() >= deadline_; }
  // Serves the loop until `done` holds. False after `limit`, by default the timeout, or at the
  // run's deadline. Never call this from a callback of the loop.
  bool wait(const std::function<bool()>& done, std::optional<sys::Duration> limit = {});

  // A command as the target's user or lab root would start it: their ids, their environment with
  // the target's, the target's folder and a session of its own. Placeholders in the target's `env`
  // come from `values`; `argv` is taken as it is.
  sys::Spawn command(Strings argv, User user, const target::Values& values) const;
  // The lab's host follows its output for as long as anything holds the pipes, a daemon included.
  Result<std::shared_ptr<Process>> start(sys::Spawn spec);
  // It is an error if the command cannot start or hangs, but not if it fails.
  Result<Outcome> run(sys::Spawn spec, std::optional<sys::Duration> limit = {});
  // Runs one of the target's commands, if it has one; its failure is an error.
  Status run_declared(std::string_view what, const Strings& argv, User user,
                      const target::Values& values, std::optional<sys::Duration> limit = {});

  // Files and folders of the launching user. Missing folders above them are made too.
  Status make_folder(const Path& path) const;
  Status plant_file(const Path& path, std::string_view content, mode_t mode = 0644) const;
  Status mount_tmpfs(const Path& path) const;

  // Numbers for launches: one that is never used again, and the lowest that no live sandbox has.
  int next_serial() { return ++serial_; }
  int take_slot();
  void free_slot(int slot) { slots_.erase(slot); }

 private:
  const lab::Host& host_;
  model::Target target_;
  sys::Time deadline_;
  sys::Loop loop_;
  target::Values values_;
  std::vector<std::shared_ptr<Process>> processes_;
  int serial_ = 0;
  std::set<int> slots_;
};

}  // namespace esc::host
