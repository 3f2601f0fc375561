#include "probe/attempt.h"
#include "vectors/shared/launch/linger.h"

namespace esc::probe {
namespace {

// The step says how the command then ends: by itself, as a "failure", or only when it is "killed".
void detach(Attempt& attempt) {
  if (!leave_process(attempt)) return;
  const std::string ending = attempt.argument("ending");
  if (ending.empty()) return;
  attempt.note("detached", "yes");
  await_delivery(attempt);
  if (ending == "failure") ::kill(::getppid(), SIGKILL);
  if (ending == "killed") linger();
}

}  // namespace

Attempts lifecycle_remains() { return {{"lifecycle.detach", detach}}; }

}  // namespace esc::probe
