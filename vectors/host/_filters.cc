#include "vectors/host/_filters.h"

#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "harness/policy/bpf.h"
#include "harness/sys/process.h"

namespace esc::vectors::vmm {
namespace {

// As an exit status, where any other is a count.
constexpr int kUnreadable = 255;

// A thread that is asleep in the kernel may never stop.
constexpr unsigned kSecondsToStop = 60;

int read_stopped(pid_t thread, std::vector<std::uint32_t> calls) {
  const std::size_t all = calls.size();
  std::vector<sock_filter> program(BPF_MAXINSNS);
  for (unsigned long index = 0;; ++index) {
    const long length = ::ptrace(PTRACE_SECCOMP_GET_FILTER, thread, index, program.data());
    if (length < 0) return errno == ENOENT ? static_cast<int>(all - calls.size()) : kUnreadable;
    std::erase_if(calls, [&](std::uint32_t number) {
      const std::uint32_t action =
          policy::run_filter(std::span(program).first(length), {.number = number}).action &
          SECCOMP_RET_ACTION_FULL;
      return action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG;
    });
  }
}

int stop_and_read(pid_t thread, const std::vector<std::uint32_t>& calls) {
  ::alarm(kSecondsToStop);
  int status = 0;
  if (::ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0 ||
      ::ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr) != 0 ||
      ::waitpid(thread, &status, __WALL) != thread || !WIFSTOPPED(status)) {
    return kUnreadable;
  }
  const int answer = read_stopped(thread, calls);
  // A signal may have stopped the thread first, and must still reach it.
  const long pending = status >> 16 == PTRACE_EVENT_STOP ? 0 : WSTOPSIG(status);
  ::ptrace(PTRACE_DETACH, thread, nullptr, pending);
  return answer;
}

}  // namespace

Result<std::size_t> count_refused(pid_t thread, const std::vector<std::uint32_t>& calls) {
  // Only the judge's children are in the pid namespace that numbers the thread.
  ESC_LET(sys::Child reader, sys::fork_child([&] { return stop_and_read(thread, calls); }));
  const sys::Ending ending = reader.wait();
  if (ending.signalled || ending.code == kUnreadable) {
    return fail("cannot read the filters of thread {}", thread);
  }
  return static_cast<std::size_t>(ending.code);
}

}  // namespace esc::vectors::vmm
