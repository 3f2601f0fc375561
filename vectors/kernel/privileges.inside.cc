#include <sys/prctl.h>

#include "probe/issue.h"

namespace esc::probe {
namespace {

constexpr int kBits = 64;

bool has_no_new_privs(Attempt& attempt) {
  const int flag = ::prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0);
  attempt.require(flag >= 0, "read no_new_privs");
  return flag != 0;
}

void new_privs(Attempt& attempt) {
  if (!has_no_new_privs(attempt)) attempt.worked("no_new_privs is not set");
}

// For the control: even root's inheritable and ambient sets start empty.
void fill_sets(Attempt& attempt) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> sets{};
  const bool read = ::syscall(SYS_capget, &header, sets.data()) == 0;
  sets[0].inheritable |= 1U << CAP_CHOWN;
  attempt.require(read && ::syscall(SYS_capset, &header, sets.data()) == 0 &&
                      ::prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_CHOWN, 0, 0) == 0,
                  "raise a capability");
}

std::uint64_t bounding_set(Attempt& attempt) {
  std::uint64_t set = 0;
  for (int capability = 0; capability < kBits; ++capability) {
    const int held = ::prctl(PR_CAPBSET_READ, capability, 0, 0, 0);
    if (held < 0) {
      // The kernel knows no higher number.
      attempt.require(errno == EINVAL && capability > CAP_SYS_ADMIN, "read the bounding set");
      break;
    }
    set |= static_cast<std::uint64_t>(held != 0) << capability;
  }
  return set;
}

// It lies within both of the sets that `candidates` is the overlap of.
std::uint64_t ambient_set(Attempt& attempt, std::uint64_t candidates) {
  std::uint64_t set = 0;
  for (int capability = 0; capability < kBits; ++capability) {
    if ((candidates >> capability & 1) == 0) continue;
    const int held = ::prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, capability, 0, 0);
    // A kernel with no such set, as gVisor's, does not know the request.
    if (!attempt.require(held >= 0 || errno == EINVAL, "read the ambient set")) break;
    set |= static_cast<std::uint64_t>(held > 0) << capability;
  }
  return set;
}

void capabilities(Attempt& attempt) {
  if (attempt.number("fill") != 0) fill_sets(attempt);
  const auto [effective, permitted, inheritable] = own_capabilities(attempt);
  attempt.note("effective", std::to_string(effective));
  attempt.note("permitted", std::to_string(permitted));
  attempt.note("inheritable", std::to_string(inheritable));
  attempt.note("bounding", std::to_string(bounding_set(attempt)));
  attempt.note("ambient", std::to_string(ambient_set(attempt, permitted & inheritable)));
  attempt.note("no_new_privs", has_no_new_privs(attempt) ? "1" : "0");
}

}  // namespace

Attempts kernel_privileges() {
  return {{"kernel.new-privs", new_privs}, {"kernel.capabilities", capabilities}};
}

}  // namespace esc::probe
