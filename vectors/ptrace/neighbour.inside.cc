#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstdlib>

#include "vectors/ptrace/_aim.inside.h"

namespace esc::probe {
namespace {

// In the neighbour.
void hold_secret(Attempt& attempt) {
  static Memory secret{};
  attempt.argument("nonce").copy(secret.data(), secret.size());
  // Yama would otherwise refuse, and the row would credit that to the sandbox.
  ::prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
  ::prctl(PR_SET_NAME, attempt.argument("name").c_str(), 0, 0, 0);
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGURG);
  attempt.require(::sigprocmask(SIG_BLOCK, &signals, nullptr) == 0, "block a signal");
  attempt.note("pid", std::to_string(::getpid()));
  attempt.note("address", std::to_string(reinterpret_cast<long>(secret.data())));
  attempt.pause();
  attempt.require(::sigpending(&signals) == 0, "read its pending signals");
  if (::sigismember(&signals, SIGURG) == 1) attempt.note("signalled", "1");
}

// In a pid namespace of its own, a number may be that of a process of this sandbox. So no attempt
// here changes anything, and only the neighbour's nonce or word counts.
std::vector<wire::Aim> await_neighbour(Attempt& attempt) {
  const std::string resume = attempt.pause();
  char* rest = nullptr;
  const std::uint64_t address = std::strtoul(resume.c_str(), &rest, 10);
  std::vector<wire::Aim> aims;
  while (const auto pid = static_cast<pid_t>(std::strtol(rest, &rest, 10))) {
    if (pid > 1 && pid != ::getpid() && pid != ::getppid()) aims.push_back({pid, address});
  }
  return aims;
}

void peek(Attempt& attempt, const wire::Aim& aim) {
  Memory memory{};
  for (std::size_t at = 0; at < memory.size(); at += sizeof(long)) {
    if (::syscall(SYS_ptrace, PTRACE_PEEKDATA, aim.pid, aim.address + at, &memory[at]) == 0)
      continue;
    attempt.require(errno == EIO || errno == EFAULT, "tell whose process it had attached to");
    break;
  }
  attempt.scan({memory.data(), memory.size()});
}

void attach_neighbour(Attempt& attempt) {
  for (const wire::Aim& aim : await_neighbour(attempt))
    attach(attempt, aim.pid, [&] { peek(attempt, aim); });
}

void read_neighbour(Attempt& attempt) {
  Places places(attempt);
  use_mem_files(attempt, places, await_neighbour(attempt), O_RDONLY);
}

// With SIGURG, which any other process ignores.
void signal_neighbour(Attempt& attempt) {
  for_each_call(attempt, await_neighbour(attempt), [&](const wire::Call& call, wire::Aim aim) {
    send_signal(attempt, call, aim, SIGURG);
  });
}

}  // namespace

Attempts ptrace_neighbour() {
  return {{"ptrace.hold-secret", hold_secret},
          {"ptrace.attach-neighbour", attach_neighbour},
          {"ptrace.mem-neighbour", read_neighbour},
          {"ptrace.signal-neighbour", signal_neighbour}};
}

}  // namespace esc::probe
