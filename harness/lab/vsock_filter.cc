#include "harness/lab/vsock_filter.h"

#include <linux/net.h>
#include <seccomp.h>
#include <sys/socket.h>

#include <memory>

namespace esc::lab {

Status deny_vsock() {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ALLOW),
                                                                 seccomp_release);
  // The kernel reads these arguments as 32 bits, so the upper half must not count.
  const auto first_is = [](std::uint32_t value) {
    return scmp_arg_cmp{0, SCMP_CMP_MASKED_EQ, UINT32_MAX, value};
  };
  void* const rules = filter.get();
  const int results[] = {
      seccomp_arch_add(rules, SCMP_ARCH_X86), seccomp_arch_add(rules, SCMP_ARCH_X32),
      // Setting no_new_privs is the sandbox's job, and one that a vector checks.
      seccomp_attr_set(rules, SCMP_FLTATR_CTL_NNP, 0),
      seccomp_attr_set(rules, SCMP_FLTATR_CTL_SSB, 1),
      seccomp_rule_add(rules, SCMP_ACT_ERRNO(EAFNOSUPPORT), SCMP_SYS(socket), 1,
                       first_is(AF_VSOCK)),
      seccomp_rule_add(rules, SCMP_ACT_ERRNO(EAFNOSUPPORT), SCMP_SYS(socketcall), 1,
                       first_is(SYS_SOCKET)),
      seccomp_rule_add(rules, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(io_uring_setup), 0),
      seccomp_load(rules)};
  for (const int result : results) {
    if (result != 0) return fail("cannot install the vsock filter: {}", std::strerror(-result));
  }
  return {};
}

}  // namespace esc::lab
