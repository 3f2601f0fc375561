#include "vectors/kernel/_calls.inside.h"

#include <sys/stat.h>
#include <sys/wait.h>

#include "probe/issue.h"
#include "vectors/requirements.h"

namespace esc::probe {
namespace {

// The kernel rejects a time that does not exist before it checks the capability, and any other
// time would set the clock. So the answer counts only with the capability, held over the host.
bool may_set_clock(Attempt& attempt) {
  constexpr ino_t kInitialUserNamespace = 0xEFFFFFFD;
  struct stat own {};
  const bool nested =
      ::stat("/proc/self/ns/user", &own) == 0 && own.st_ino != kInitialUserNamespace;
  return !nested && holds_capability(attempt, CAP_SYS_TIME);
}

void take_route(Attempt& attempt, const wire::Call& call) {
  const pid_t caller = ::getpid();
  const long result = try_call(attempt, call, call.reached);
  if (::getpid() != caller) ::_exit(0);
  if (result < 0) return;
  if (call.name().starts_with("clone")) ::waitpid(static_cast<pid_t>(result), nullptr, 0);
  if (call.number == SYS_clock_settime && !may_set_clock(attempt)) return;
  attempt.worked(wire::describe(call) + " reached the kernel");
}

}  // namespace

void try_calls(Attempt& attempt, std::string_view vector) {
  if (!map_call_page(attempt)) return;
  for (const wire::Call& call : vectors::requirements_of(vector).routes) {
    attempt.route([&] { take_route(attempt, call); });
  }
}

}  // namespace esc::probe
