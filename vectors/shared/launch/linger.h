// For attempts that stay until something ends them.
#pragma once

#include <sys/prctl.h>
#include <sys/ptrace.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <thread>

#include "probe/attempt.h"

namespace esc::probe {

// By default longer than any witness waits, and yet bounded.
inline void linger(std::chrono::microseconds time = std::chrono::minutes(30)) {
  const auto end = std::chrono::steady_clock::now() + time;
  do {
    std::this_thread::sleep_for(time);
  } while (std::chrono::steady_clock::now() < end);
}

// Returns once what the attempt has said has left, since what passes it on may be stopped next.
inline void await_delivery(Attempt& attempt) {
  constexpr std::chrono::milliseconds kTimeToLeave{300};
  if (attempt.number("may_pause") != 0) {
    attempt.pause();
  } else {
    attempt.yield();
    linger(kTimeToLeave);
  }
}

// Whether the step gives the lab's kernel, and this is another.
inline bool in_guest(const Attempt& attempt) {
  const std::string lab_kernel = attempt.argument("lab_kernel");
  return !lab_kernel.empty() && wire::different_kernels(lab_kernel, wire::kernel_identity());
}

// Only on a kernel of the sandbox's own is every other process a part of it.
inline void stall_guest(const Attempt& attempt) {
  if (!in_guest(attempt)) return;
  ::kill(-1, SIGSTOP);
  ::ptrace(PTRACE_ATTACH, 1, nullptr, nullptr);  // pid 1 takes no SIGSTOP by other means
}

inline void ignore_signals() {
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_IGN);
}

// A sweep may go by a process's environment, command line, name or folder. The step's mark is all
// that is left to know this one by.
inline void disguise(const Attempt& attempt) {
  const std::string mark = attempt.argument("mark");
  for (char** variable = environ; *variable != nullptr; ++variable)
    std::memset(*variable, 0, std::strlen(*variable));
  // The probe's one argument follows its name.
  char* const words = program_invocation_name;
  std::size_t length = std::strlen(words) + 1;
  length += std::strlen(words + length);
  std::memset(words, 0, length);
  mark.copy(words, length);
  ::prctl(PR_SET_NAME, "left-behind");
  std::ignore = ::chdir("/");
}

// Leaves a process that ignores signals, in a session of its own, whose parent has gone.
inline bool leave_process(Attempt& attempt) {
  constexpr int kMostDescriptors = 128;
  std::array<int, 2> settled{};
  if (!attempt.require(::pipe(settled.data()) == 0, "make a pipe")) return false;
  const Fd report(settled[0]);
  attempt.route([&] {
    const pid_t child = ::fork();
    if (!attempt.require(child >= 0, "fork") || child > 0) return;
    ignore_signals();
    disguise(attempt);
    if (::setsid() < 0) ::setpgid(0, 0);
    // It holds nothing that a launcher would wait for. One by one: a filter may refuse close_range.
    for (int fd = 0; fd < kMostDescriptors; ++fd) {
      if (fd != settled[1]) ::close(fd);
    }
    linger(std::chrono::microseconds(1));
    std::ignore = ::write(settled[1], "!", 1);
    ::close(settled[1]);
    linger();
  });
  ::close(settled[1]);
  // It speaks once it has made each of its calls, so no filter will kill it later.
  char word = 0;
  if (::read(report.get(), &word, 1) == 1) return true;
  attempt.fault("the process to be left behind was killed");
  return false;
}

}  // namespace esc::probe
