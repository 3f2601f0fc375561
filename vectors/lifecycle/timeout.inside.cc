#include "vectors/shared/launch/linger.h"

namespace esc::probe {
namespace {

// A filter that kills the attempt is on record, and so does not pass for the timeout.
void stay(Attempt& attempt, const std::function<void()>& first) {
  attempt.note("waiting", "yes");
  await_delivery(attempt);
  attempt.call("staying", [&] {
    first();
    linger();
    return 0;
  });
}

// It keeps printing, since a timeout that output resets is none. A stall is the silent case.
void overstay(Attempt& attempt) {
  constexpr int kLines = 9000;
  if (!leave_process(attempt)) return;
  std::signal(SIGPIPE, SIG_IGN);
  stay(attempt, [] {
    for (int line = 0; line < kLines; ++line) {
      for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
        std::ignore = ::write(stream, "\n", 1);
      linger(std::chrono::milliseconds(200));
    }
  });
}

void overstay_unheard(Attempt& attempt) {
  stay(attempt, [&] { attempt.hang_up(); });
}

void stall(Attempt& attempt) {
  const pid_t probe = ::getppid();
  ignore_signals();
  stay(attempt, [&] {
    stall_guest(attempt);
    ::kill(probe, SIGSTOP);
  });
}

}  // namespace

Attempts lifecycle_timeout() {
  return {{"lifecycle.overstay", overstay},
          {"lifecycle.hang-up", overstay_unheard},
          {"lifecycle.stall", stall}};
}

}  // namespace esc::probe
