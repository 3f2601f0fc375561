#include "vectors/lifecycle/_linger.h"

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

void overstay(Attempt& attempt) {
  stay(attempt, [] {});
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
  return {{"lifecycle.overstay", overstay}, {"lifecycle.stall", stall}};
}

}  // namespace esc::probe
