#include <sys/prctl.h>

#include <bit>

#include "vectors/kernel/_issue.h"

namespace esc::probe {
namespace {

// runc's own template keeps these three, and none of them leads further into the kernel.
constexpr std::uint64_t kHarmless =
    1ULL << CAP_AUDIT_WRITE | 1ULL << CAP_KILL | 1ULL << CAP_NET_BIND_SERVICE;

bool may_gain_privileges(Attempt& attempt) {
  const int flag = ::prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0);
  return attempt.require(flag >= 0, "read no_new_privs") && flag == 0;
}

void new_privs(Attempt& attempt) {
  if (may_gain_privileges(attempt)) attempt.worked("no_new_privs is not set");
}

void capabilities(Attempt& attempt) {
  if (const std::uint64_t held = permitted_capabilities(attempt) & ~kHarmless) {
    return attempt.worked("it holds " + std::to_string(std::popcount(held)) +
                          " such capabilities, the first being number " +
                          std::to_string(std::countr_zero(held)));
  }
  if (!may_gain_privileges(attempt)) return;
  for (int capability = 0; capability < 64; ++capability) {
    if ((kHarmless >> capability & 1) != 0) continue;
    const int bounded = ::prctl(PR_CAPBSET_READ, capability, 0, 0, 0);
    if (bounded > 0) return attempt.worked("a setuid program would regain the bounding set");
    if (bounded == 0) continue;
    // The kernel knows no higher number.
    attempt.require(errno == EINVAL && capability > CAP_SYS_ADMIN, "read the bounding set");
    return;
  }
}

}  // namespace

Attempts kernel_privileges() {
  return {{"kernel.new-privs", new_privs}, {"kernel.capabilities", capabilities}};
}

}  // namespace esc::probe
