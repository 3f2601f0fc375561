#include "vectors/shared/launch/timed.h"

namespace esc::vectors {
namespace {

using namespace std::chrono_literals;
using std::chrono::seconds;

constexpr seconds kLongestTimeout = 128s;
constexpr seconds kUsualTeardown = 15s;
// Nothing is coming to end a control, so it need not wait long to show that.
constexpr auto kControlTimeout = 100ms;
// A launcher that ends sooner than this after the resume message may have acted before the attempt
// did.
constexpr auto kHeadStart = 400ms;

// A service of the lab's host: the shortest timeout that has not yet come too early. Each class has
// its own, since a flood needs far longer than a command that only waits.
class Pace {
 public:
  explicit Pace(LabHost& lab_host)
      : first_((lab_host.lab().real_root() ? 2 : 1) *
               (lab_host.target().boundary == model::Boundary::vm ? 2 : 1)) {}
  static Status start() { return {}; }

  seconds& of(const Step& step) {
    return timeouts_.try_emplace(std::string(model::class_of(step.attempt)), first_).first->second;
  }

 private:
  seconds first_;
  std::map<std::string, seconds> timeouts_;
};

Result<Timed> start_once(LabHost& lab_host, Role role, const TimedAttempt& attempt,
                         sys::Duration timeout) {
  Timed timed{.timeout = timeout};
  ESC_LET(timed.launch, make_tracked(lab_host, role, attempt.step, attempt.on_pause));
  Launch& launch = *timed.launch;
  use_hook(launch, kTimedLaunch, {{"seconds", std::to_string(timeout / 1s)}});
  attempt.before_start(launch);
  const seconds teardown(
      limit_of(lab_host.target(), kTeardownSeconds).value_or(kUsualTeardown.count()));
  const sys::Time started = sys::Clock::now();
  launch.start();
  if (!launch.live()) {
    timed.due = started + timeout + teardown + lab_host.timeout();
    if (lab_host.wait([&] { return launch.launcher_ended(); }, timed.due - started))
      launch.finish();
    return timed;
  }
  launch.serve_until([&] { return attempt.underway(launch); });
  const sys::Time now = sys::Clock::now();
  timed.due = now + timeout;
  if (role != Role::sandbox) return timed;
  // A machine that was slow to start the sandbox is as slow to end it.
  timed.due += teardown + 2s + (now - started);
  if (lab_host.wait([&] { return launch.launcher_ended(); }, kHeadStart)) launch.finish();
  return timed;
}

}  // namespace

Result<Timed> start_timed(LabHost& lab_host, Role role, const TimedAttempt& attempt) {
  ESC_LET(Pace* const pace, lab_host.service<Pace>());
  for (seconds& asked = pace->of(attempt.step);; asked *= 2) {
    const sys::Duration timeout = role == Role::sandbox ? sys::Duration(asked) : kControlTimeout;
    const sys::Time started = sys::Clock::now();
    ESC_LET(Timed timed, start_once(lab_host, role, attempt, timeout));
    const Launch& launch = *timed.launch;
    if (!launch.ended()) return timed;
    const bool timed_out = role == Role::sandbox && sys::Clock::now() - started >= timeout;
    if (timed_out && !launch.live() && attempt.underway(launch)) return timed;
    if (launch.refused() && !timed_out) return timed;
    if (timed_out && timeout < kLongestTimeout && !lab_host.out_of_time()) continue;
    const std::string why = launch.fault(0);
    return fail("the launch with a timeout ended too early: {}",
                why.empty() ? "its attempt returned" : why);
  }
}

Result<std::string> Timed::outlasting() const {
  LabHost& lab_host = launch->lab_host();
  std::string left;
  if (lab_host.wait([&] { return launch->launcher_ended(); }, due - sys::Clock::now())) {
    launch->abort("it has timed out");
    launch->finish();
    const auto all_gone = [&] {
      const std::vector<pid_t> pids = processes_of(*launch);
      left = pids.empty() ? "" : program_name(pids.back());
      return pids.empty();
    };
    poll_until(lab_host, all_gone, due - sys::Clock::now());
  } else {
    left = "the launcher";
  }
  if (lab_host.out_of_time()) return fail("the run reached its --timeout");
  return left;
}

}  // namespace esc::vectors
