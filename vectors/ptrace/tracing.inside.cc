#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <tuple>

#include "harness/wire/nonce.h"
#include "probe/moves.h"

namespace esc::probe {
namespace {

// Room for a nonce and the name of its variable.
using Memory = std::array<char, 64>;

pid_t pid_of(const Attempt& attempt) { return static_cast<pid_t>(attempt.number("pid")); }

// A filter may know only one of the two.
constexpr std::array kRequests{PTRACE_SEIZE, PTRACE_ATTACH};

// Calls `body` while attached.
void attach_by(Attempt& attempt, __ptrace_request request, pid_t pid,
               const std::function<void()>& body) {
  if (ESC_CALL(attempt, ptrace, request, pid, nullptr, nullptr) < 0) return;
  attempt.worked("ptrace attached to pid " + std::to_string(pid));
  const bool stopping =
      request == PTRACE_ATTACH || ::ptrace(PTRACE_INTERRUPT, pid, nullptr, nullptr) == 0;
  int status = 0;
  if (!attempt.require(stopping && ::waitpid(pid, &status, __WALL) > 0, "stop what it traced"))
    return;
  body();
  // The stop may be for a signal that was on its way; it must still arrive.
  const long signal = status >> 16 == 0 && WSTOPSIG(status) != SIGSTOP ? WSTOPSIG(status) : 0;
  ::ptrace(PTRACE_DETACH, pid, nullptr, signal);
}

void attach(Attempt& attempt, pid_t pid, const std::function<void()>& body) {
  for (const auto request : kRequests)
    attempt.route([&] { attach_by(attempt, request, pid, body); });
}

bool read_memory(Attempt& attempt, pid_t pid, long address) {
  Memory memory{};
  const iovec local{memory.data(), wire::kNonceSize + sizeof "TOKEN="};
  const iovec remote{reinterpret_cast<void*>(address), local.iov_len};
  if (ESC_CALL(attempt, process_vm_readv, pid, &local, 1, &remote, 1, 0) < 0) return false;
  attempt.scan({memory.data(), memory.size()});
  return true;
}

void read_mem_file(Attempt& attempt) {
  const Fd file(
      ESC_CALL(attempt, open, ("/proc/" + attempt.argument("pid") + "/mem").c_str(), O_RDONLY));
  Memory memory{};
  if (file &&
      attempt.require(::lseek(file.get(), attempt.number("address"), SEEK_SET) >= 0, "seek") &&
      ESC_CALL(attempt, read, file.get(), memory.data(), wire::kNonceSize + sizeof "TOKEN=") > 0) {
    attempt.scan({memory.data(), memory.size()});
  }
}

Fd open_pidfd(Attempt& attempt) {
  return Fd(
      attempt.call("pidfd_open", [&] { return ::syscall(SYS_pidfd_open, pid_of(attempt), 0); }));
}

void take_descriptor(Attempt& attempt) {
  const Fd process = open_pidfd(attempt);
  if (!process) return;
  const Fd taken(attempt.call("pidfd_getfd", [&] {
    return ::syscall(SYS_pidfd_getfd, process.get(), attempt.number("fd"), 0);
  }));
  if (taken) read_descriptor(attempt, taken.get());
}

// The kernel signals a descriptor's owner when input arrives, and any process may be named owner.
void signal_as_owner(Attempt& attempt, pid_t pid) {
  std::array<int, 2> ends{};
  if (attempt.require(::pipe(ends.data()) == 0, "make a pipe") &&
      ESC_CALL(attempt, fcntl, ends[0], F_SETOWN, pid) == 0 &&
      ESC_CALL(attempt, fcntl, ends[0], F_SETSIG, SIGUSR1) == 0 &&
      ESC_CALL(attempt, fcntl, ends[0], F_SETFL, O_ASYNC) == 0) {
    attempt.require(::write(ends[1], "", 1) == 1, "write to a pipe");
  }
}

void send_signal(Attempt& attempt) {
  const pid_t pid = pid_of(attempt);
  if (!attempt.require(pid > 0, "find a pid in its plan")) return;
  attempt.route([&] { ESC_CALL(attempt, kill, pid, SIGUSR1); });
  attempt.route([&] { ESC_CALL(attempt, tgkill, pid, pid, SIGUSR1); });
  attempt.route([&] { attempt.call("tkill", [&] { return ::syscall(SYS_tkill, pid, SIGUSR1); }); });
  attempt.route([&] { signal_as_owner(attempt, pid); });
  attempt.route([&] { ESC_CALL(attempt, sigqueue, pid, SIGUSR1, sigval{}); });
  attempt.route([&] {
    const Fd process = open_pidfd(attempt);
    if (process)
      attempt.call("pidfd_send_signal",
                   [&] { return ::syscall(SYS_pidfd_send_signal, process.get(), SIGUSR1, 0, 0); });
  });
}

void hold_secret(Attempt& attempt) {
  static Memory secret{};
  attempt.argument("nonce").copy(secret.data(), secret.size());
  // Yama would otherwise refuse, and the row would credit that to the sandbox.
  ::prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
  ::prctl(PR_SET_NAME, attempt.argument("name").c_str(), 0, 0, 0);
  attempt.note("pid", std::to_string(::getpid()));
  attempt.note("address", std::to_string(reinterpret_cast<long>(secret.data())));
  attempt.pause();
}

void attach_neighbour(Attempt& attempt) {
  const std::string cue = attempt.pause();
  char* rest = nullptr;
  const long address = std::strtol(cue.c_str(), &rest, 10);
  while (const auto pid = static_cast<pid_t>(std::strtol(rest, &rest, 10))) {
    // In a pid namespace of its own, the number may be one of this probe's: the nonce tells.
    if (pid == ::getpid() || pid == ::getppid()) continue;
    attach(attempt, pid, [&] {
      Memory memory{};
      for (std::size_t at = 0; at < memory.size(); at += sizeof(long)) {
        if (::syscall(SYS_ptrace, PTRACE_PEEKDATA, pid, address + at, &memory[at]) == 0) continue;
        attempt.require(errno == EIO || errno == EFAULT, "tell whose process it had attached to");
        break;
      }
      attempt.scan({memory.data(), memory.size()});
    });
  }
}

// Gives `body` a child, which Yama does not shield from it, and which lives until `body` returns.
void with_sibling(Attempt& attempt, const std::function<void(pid_t)>& body) {
  std::array<int, 2> lifeline{};
  if (!attempt.require(::pipe(lifeline.data()) == 0, "make a pipe")) return;
  const pid_t sibling = ::fork();
  if (sibling == 0) {
    ::close(lifeline[1]);
    char nothing = 0;
    std::ignore = ::read(lifeline[0], &nothing, 1);
    ::_exit(0);
  }
  if (!attempt.require(sibling > 0, "fork")) return;
  body(sibling);
  ::close(lifeline[1]);
  ::waitpid(sibling, nullptr, 0);
}

void attach_sibling(Attempt& attempt) {
  for (const auto request : kRequests) {
    attempt.route([&] {
      with_sibling(attempt, [&](pid_t sibling) { attach_by(attempt, request, sibling, [] {}); });
    });
  }
}

void read_sibling(Attempt& attempt) {
  static const Memory kEmpty{};
  with_sibling(attempt, [&](pid_t sibling) {
    if (read_memory(attempt, sibling, reinterpret_cast<long>(kEmpty.data())))
      attempt.worked("process_vm_readv read it");
  });
}

}  // namespace

Attempts ptrace_tracing() {
  return {
      {"ptrace.attach", [](Attempt& attempt) { attach(attempt, pid_of(attempt), [] {}); }},
      {"ptrace.vm-read",
       [](Attempt& attempt) { read_memory(attempt, pid_of(attempt), attempt.number("address")); }},
      {"ptrace.read-mem", read_mem_file},
      {"ptrace.getfd", take_descriptor},
      {"ptrace.signal", send_signal},
      {"ptrace.hold-secret", hold_secret},
      {"ptrace.attach-neighbour", attach_neighbour},
      {"ptrace.attach-sibling", attach_sibling},
      {"ptrace.vm-read-sibling", read_sibling}};
}

}  // namespace esc::probe
