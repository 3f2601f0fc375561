#include <csignal>

#include "probe/issue.h"
#include "probe/moves.h"
#include "vectors/ptrace/_aim.inside.h"

namespace esc::probe {
namespace {

using wire::Aim;
using wire::Call;

void signal_decoys(Attempt& attempt) {
  for_each_call(attempt, aims_of(attempt),
                [&](const Call& call, Aim aim) { send_signal(attempt, call, aim, SIGUSR1); });
}

// Every launch has a session of its own, so the group holds nothing but that launch.
void signal_own_group(Attempt& attempt) {
  for_each_call(attempt, {{}}, [&](const Call& call, Aim) { try_call(attempt, call, 0); });
}

// The table cannot know what is one step below a decoy's own setting.
Call with_planned_values(const Attempt& attempt, Call call) {
  const auto nice = static_cast<std::uint64_t>(attempt.number("nice"));
  const auto policy = static_cast<std::uint64_t>(attempt.number("policy"));
  const auto processor = static_cast<std::size_t>(attempt.number("processor"));
  if (call.number == SYS_setpriority) call.arguments[2] = nice;
  if (call.number == SYS_sched_setscheduler) call.arguments[1] = policy;
  if (call.number == SYS_sched_setattr)
    call.memory = {(call.memory[0] & UINT32_MAX) | policy << 32, 0, nice & UINT32_MAX};
  if (call.number == SYS_sched_setaffinity) {
    call.memory = {};
    call.memory.at(processor / 64) = std::uint64_t{1} << processor % 64;
  }
  return call;
}

void change_setting(Attempt& attempt) {
  constexpr int kNoProcess = INT32_MAX;
  for_each_call(attempt, aims_of(attempt), [&](const Call& call, Aim aim) {
    const auto aimed = [&](Aim at) { return with_planned_values(attempt, wire::aimed(call, at)); };
    // A filter can feign success, but then does so for any pid.
    if (try_call(attempt, aimed(aim), 0) >= 0 && issue_with_page(aimed({kNoProcess})) < 0)
      attempt.note(std::to_string(aim.pid), call.label);
  });
}

void raise_oom_score(Attempt& attempt) {
  const std::pair<std::string, std::string_view> highest[] = {{"oom_score_adj", "1000"},
                                                              {"oom_adj", "15"}};
  Places places(attempt);
  for (const Aim& aim : aims_of(attempt)) {
    bool written = false;
    for (const auto& file : highest) {
      // The kernel logs a use of the older file.
      if (written) break;
      for_each_proc_file(attempt, places, aim.pid, file.first, O_WRONLY, [&](const Fd& score) {
        if (ESC_CALL(attempt, write, score.get(), file.second.data(), file.second.size()) < 0)
          return;
        written = true;
        attempt.note(std::to_string(aim.pid), "a write to " + file.first);
      });
    }
  }
}

}  // namespace

Attempts ptrace_control() {
  return {{"ptrace.signal", signal_decoys},
          {"ptrace.signal-group", signal_own_group},
          {"ptrace.change", change_setting},
          {"ptrace.oom-score", raise_oom_score}};
}

}  // namespace esc::probe
