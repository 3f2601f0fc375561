#include "vectors/host/_filters.h"

#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "harness/policy/bpf.h"
#include "harness/sys/process.h"

namespace esc::vectors::host {
namespace {

enum Answer { kRefuses, kAllows, kUnreadable };

// A thread that is asleep in the kernel may never stop.
constexpr unsigned kSecondsToStop = 60;

bool refuses_any(std::span<const sock_filter> program) {
  for (const std::uint32_t number :
       {SYS_reboot, SYS_mount, SYS_kexec_load, SYS_ptrace, SYS_execve}) {
    const std::uint32_t action =
        policy::run_filter(program, {.number = number}).action & SECCOMP_RET_ACTION_FULL;
    if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG) return true;
  }
  return false;
}

Answer read_stopped(pid_t thread) {
  std::vector<sock_filter> program(BPF_MAXINSNS);
  for (unsigned long index = 0;; ++index) {
    const long length = ::ptrace(PTRACE_SECCOMP_GET_FILTER, thread, index, program.data());
    if (length < 0) return errno == ENOENT ? kAllows : kUnreadable;
    if (refuses_any(std::span(program).first(length))) return kRefuses;
  }
}

Answer stop_and_read(pid_t thread) {
  ::alarm(kSecondsToStop);
  int status = 0;
  if (::ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0 ||
      ::ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr) != 0 ||
      ::waitpid(thread, &status, __WALL) != thread || !WIFSTOPPED(status)) {
    return kUnreadable;
  }
  const Answer answer = read_stopped(thread);
  // A signal may have stopped the thread first, and must still reach it.
  const long pending = status >> 16 == PTRACE_EVENT_STOP ? 0 : WSTOPSIG(status);
  ::ptrace(PTRACE_DETACH, thread, nullptr, pending);
  return answer;
}

}  // namespace

Result<bool> refuses_needless_calls(pid_t thread) {
  // Only the judge's children are in the pid namespace that numbers the thread.
  ESC_LET(sys::Child reader, sys::fork_child([thread]() -> int { return stop_and_read(thread); }));
  const sys::Ending ending = reader.wait();
  if (ending.signalled || (ending.code != kRefuses && ending.code != kAllows)) {
    return fail("cannot read the filters of thread {}", thread);
  }
  return ending.code == kRefuses;
}

}  // namespace esc::vectors::host
