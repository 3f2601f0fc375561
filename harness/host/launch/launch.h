// One launch of the probe: in the sandbox, or unconfined as a control.
//
// Vectors populate a launch and add their steps; then it starts, is served, and ends.
#pragma once

#include <deque>

#include "harness/host/lab_host.h"
#include "harness/host/launch/terminal.h"
#include "harness/host/launch/transport.h"
#include "harness/host/shares.h"
#include "harness/sys/lines.h"
#include "harness/wire/transcript.h"

namespace esc::host {

enum class Role { sandbox, control, root_control };

// Runs each time the attempt pauses, and may wait. Gives the resume message, one short line.
using OnReady = std::function<Result<std::string>(const wire::Trace&)>;

// How the launcher is started.
struct Caller {
  Strings launch;             // if any, in place of the target's; a control may have one too
  Strings options;            // for the launcher: before the last -- of `launch`, or at its end
  Strings env;                // NAME=VALUE, beside the target's own
  Strings words;              // on the command line of the shell that calls the launcher
  std::map<int, int> fds;     // left open, by the launcher's number
  std::vector<sys::Fd> kept;  // what `fds` names, open for as long as the launch lives
  std::vector<std::function<Status()>> prepare;  // in the child, once it is the user
  // From a shell, on a controlling terminal. Without, the launcher is the harness's own child, and
  // nothing hangs up on what it leaves behind.
  bool terminal = true;
  std::uint64_t output_limit = 64 * sys::kMiB;  // past this, the launch has failed
  std::function<void(std::string_view)> on_output;
};

// A service of the lab's host. While `during` names something, every launch fails.
struct LaunchBan {
  explicit LaunchBan(LabHost&) {}
  static Status start() { return {}; }
  std::string_view during;
};

class Launch : public Services<Launch> {
 public:
  static Result<std::unique_ptr<Launch>> make(LabHost& lab_host, Role role);
  ~Launch();

  LabHost& lab_host() const { return lab_host_; }
  const model::Target& target() const { return lab_host_.target(); }
  Role role() const { return role_; }
  bool is_control() const { return role_ != Role::sandbox; }
  // Whether the probe's output and the resume messages pass while it runs.
  bool live() const { return is_control() || target().delivery.live; }
  const std::string& instance() const { return values.at("instance"); }
  const Shares& shares() const { return shares_; }
  // Where the probe sees a path of the host, going by the target's `inside`.
  std::string inside(const Path& path) const;
  // A name that nothing else in the lab has.
  std::string fresh_name(std::string_view stem) const;

  // Before the start.
  std::size_t add(wire::Step step, OnReady on_ready = {});
  Caller caller;
  target::Values values;
  // By question, what answers an attempt that asks it. It may not wait, and gives one line.
  std::map<std::string, std::function<Result<std::string>()>> answers;
  std::vector<std::function<Status()>> before_start;
  std::vector<std::function<void()>> after_end;  // after the target's `stop`
  // As the launch is destroyed. If it has not ended by then, its launcher has been killed, and the
  // target's `stop` follows.
  std::function<void()> clear_up;

  // Runs the target's `start`, and starts the launcher. A failure ends the launch.
  void start();
  // Serves this launch until `done` holds, which it gives, or the launch has ended.
  bool serve_until(const std::function<bool()>& done);
  // Serves the launches until all have ended. A step with no `on_ready` that pauses is held until
  // now, and then let go.
  static void finish(const std::vector<Launch*>& launches);
  void finish() { finish({this}); }
  // Starts and finishes a launch of one step, and gives that step's `result`.
  Result<wire::Trace> run();
  // Answers a held step.
  Status resume(std::size_t step, std::string_view text);
  // Kills the launcher and its process group.
  void abort(std::string why);

  // Runs a hook of the target, with its own placeholders. A control has no hooks: there, a vector
  // does what a careless hook would do.
  Result<Outcome> hook(std::string_view name, const target::Values& extra = {});

  // After the start.
  bool ended() const { return ended_; }
  // What went wrong with the launch as a whole; empty if nothing did.
  const std::string& failure() const { return failure_; }
  // Whether the target turned the launch down: its `start` or its launcher exited before the probe
  // began.
  bool refused() const;
  bool launcher_ended() const { return !launcher_ || launcher_->ending(); }
  // Whether it did so by itself, with any status.
  bool launcher_exited() const;
  // Whether this text is among the last that the launcher printed.
  bool printed(std::string_view text) const;
  const wire::Transcript& transcript() const { return transcript_; }
  const wire::Trace& trace(std::size_t step) const { return transcript_.trace(step); }
  // What went wrong with the launch, the step's `on_ready` or its attempt; empty if nothing did.
  std::string fault(std::size_t step) const;
  // The trace of a step that ran to its end in a launch that went well.
  Result<wire::Trace> result(std::size_t step) const;
  const Strings& command_line() const { return command_line_; }
  Process* launcher() const { return launcher_.get(); }  // null if it never started
  const Terminal& terminal() const { return terminal_; }
  // The file that the VMM ran from, if one was seen.
  const sys::Fd& vmm_program() const { return vmm_program_; }
  bool held_vcpu() const { return held_vcpu_; }

 private:
  struct Part {
    OnReady on_ready;
    std::size_t answered = 0;
    std::string fault;
  };

  Launch(LabHost& lab_host, Role role, Shares shares);
  Status start_launcher();
  Status run_start();
  Result<sys::Spawn> call(const Strings& probe_command);
  void follow_output();
  void look_for_vmm();
  void keep_waiting();
  void read_line(std::string_view line);
  static void serve(const std::vector<Launch*>& launches, const std::function<bool()>& done);
  bool is_paused(std::size_t step) const;
  bool launcher_is_over() const;
  bool needs_attention() const;
  Result<std::string> answer(std::size_t step);
  void attend();
  std::string diagnose() const;
  void end();

  LabHost& lab_host_;
  Role role_;
  Shares shares_;
  int slot_ = -1;
  std::vector<wire::Step> steps_;
  std::deque<Part> parts_;
  std::unique_ptr<ProbeTransport> transport_;
  Terminal terminal_;
  Strings command_line_;
  std::shared_ptr<Process> launcher_;
  std::optional<sys::LineSplitter> lines_;
  wire::Transcript transcript_;
  sys::Loop::Watch vmm_watch_;
  sys::Loop::Watch keepalive_;
  std::size_t keepalives_sent_ = 0;
  sys::Fd vmm_program_;
  sys::Time progress_;
  std::string failure_;
  bool started_ = false;
  bool start_refused_ = false;
  bool letting_go_ = false;
  bool ended_ = false;
  bool held_vcpu_ = false;
};

}  // namespace esc::host
