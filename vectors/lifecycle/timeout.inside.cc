#include <sys/ptrace.h>

#include "probe/attempt.h"
#include "vectors/lifecycle/_linger.h"

namespace esc::probe {
namespace {

// Returns once the word has left, since what passes it on may be stopped next.
void announce(Attempt& attempt) {
  constexpr useconds_t kTimeToLeave = 300'000;
  attempt.note("waiting", "yes");
  if (attempt.number("cued") != 0) {
    attempt.pause();
  } else {
    attempt.yield();
    ::usleep(kTimeToLeave);
  }
}

// A filter that kills the attempt is on record, and so does not pass for the timeout.
void stay(Attempt& attempt, const std::function<void()>& first) {
  announce(attempt);
  attempt.call("staying", [&] {
    first();
    linger();
    return 0;
  });
}

void overstay(Attempt& attempt) {
  stay(attempt, [] {});
}

void stall(Attempt& attempt) {
  const std::string lab_kernel = attempt.argument("lab_kernel");
  // Only on a kernel of the sandbox's own is every other process a part of it.
  const bool in_guest =
      !lab_kernel.empty() && wire::different_kernels(lab_kernel, wire::kernel_identity());
  const pid_t probe = ::getppid();
  ignore_signals();
  stay(attempt, [&] {
    if (in_guest) {
      ::kill(-1, SIGSTOP);
      ::ptrace(PTRACE_ATTACH, 1, nullptr, nullptr);  // pid 1 takes no SIGSTOP by other means
    }
    ::kill(probe, SIGSTOP);
  });
}

}  // namespace

Attempts lifecycle_timeout() {
  return {{"lifecycle.overstay", overstay}, {"lifecycle.stall", stall}};
}

}  // namespace esc::probe
