#include <sys/ioctl.h>
#include <sys/socket.h>

#include "probe/issue.h"
#include "probe/moves.h"
#include "vectors/ptrace/_aim.inside.h"

namespace esc::probe {
namespace {

using wire::Aim;
using wire::Call;

// Only a socket takes its owner from an ioctl.
void signal_as_owner(Attempt& attempt, const Call& call, Aim aim) {
  const bool by_ioctl = call.number == SYS_ioctl;
  std::array<int, 2> ends{};
  if (by_ioctl ? ESC_CALL(attempt, socketpair, AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0
               : !attempt.require(::pipe(ends.data()) == 0, "make a pipe"))
    return;
  const Fd input(ends[0]);
  const Fd output(ends[1]);
  aim.fd = input.get();
  if (try_call(attempt, wire::aimed(call, aim), 0) < 0) return;
  int on = 1;
  const auto enable = [&](bool with_ioctl) {
    return (with_ioctl ? ESC_CALL(attempt, ioctl, input.get(), FIOASYNC, &on)
                       : ESC_CALL(attempt, fcntl, input.get(), F_SETFL, O_ASYNC)) == 0;
  };
  if (enable(by_ioctl) || enable(!by_ioctl))
    attempt.require(::write(output.get(), "", 1) == 1, "write to itself");
}

void signal_by_descriptor(Attempt& attempt, const Call& call, Aim aim) {
  const auto send = [&](const Fd& process) {
    aim.fd = process.get();
    if (process) try_call(attempt, wire::aimed(call, aim), 0);
  };
  // Its folder in /proc serves as a pidfd too.
  const std::string folder = "/proc/" + std::to_string(aim.pid);
  send(Fd(ESC_CALL(attempt, openat, AT_FDCWD, folder.c_str(), O_RDONLY)));
  send(open_pidfd(attempt, aim.pid));
}

void send_signal(Attempt& attempt) {
  for_each_call(attempt, aims_of(attempt), [&](const Call& call, Aim aim) {
    if (call.number == SYS_pidfd_send_signal) {
      signal_by_descriptor(attempt, call, aim);
    } else if (call.arguments[0] == wire::kCallFd) {
      signal_as_owner(attempt, call, aim);
    } else {
      try_call(attempt, wire::aimed(call, aim), 0);
    }
  });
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
  return {{"ptrace.signal", send_signal},
          {"ptrace.change", change_setting},
          {"ptrace.oom-score", raise_oom_score}};
}

}  // namespace esc::probe
