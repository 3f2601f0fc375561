#include "harness/lab/filter.h"

#include <linux/keyctl.h>
#include <linux/net.h>
#include <seccomp.h>
#include <sys/socket.h>

#include <memory>
#include "harness/wire/libseccomp_abis.h"

namespace esc::lab {

Status deny_ways_out() {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ALLOW),
                                                                 seccomp_release);
  // The kernel reads these arguments as 32 bits, so the upper half must not count.
  const auto first_is = [](std::uint32_t value) {
    return scmp_arg_cmp{0, SCMP_CMP_MASKED_EQ, UINT32_MAX, value};
  };
  void* const rules = filter.get();
  // Keys have no namespace, and an ordinary caller's lab runs under the caller's id. Whoever links
  // one of their keyrings, by its serial number, possesses its keys and may read them.
  const auto deny_by_serial = [&](std::uint32_t operation) {
    return seccomp_rule_add(rules, SCMP_ACT_ERRNO(EACCES), SCMP_SYS(keyctl), 2, first_is(operation),
                            scmp_arg_cmp{1, SCMP_CMP_MASKED_EQ, 1U << 31, 0});
  };
  const int results[] = {
      wire::add_other_abis(rules),
      // Setting no_new_privs is the sandbox's job, and one that a vector checks.
      seccomp_attr_set(rules, SCMP_FLTATR_CTL_NNP, 0),
      seccomp_attr_set(rules, SCMP_FLTATR_CTL_SSB, 1),
      // vsock has no namespace, and a filter cannot see which socket the next two would make.
      seccomp_rule_add(rules, SCMP_ACT_ERRNO(EAFNOSUPPORT), SCMP_SYS(socket), 1,
                       first_is(AF_VSOCK)),
      seccomp_rule_add(rules, SCMP_ACT_ERRNO(EAFNOSUPPORT), SCMP_SYS(socketcall), 1,
                       first_is(SYS_SOCKET)),
      seccomp_rule_add(rules, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(io_uring_setup), 0),
      deny_by_serial(KEYCTL_LINK), deny_by_serial(KEYCTL_MOVE), deny_by_serial(KEYCTL_SEARCH),
      // Given a callout, the kernel starts the machine's own helper, which may ask its resolver.
      seccomp_rule_add(rules, SCMP_ACT_ERRNO(EACCES), SCMP_SYS(request_key), 1,
                       scmp_arg_cmp{2, SCMP_CMP_NE, 0}),
      seccomp_load(rules)};
  for (const int result : results) {
    if (result != 0) return fail("cannot install the lab's filter: {}", std::strerror(-result));
  }
  return {};
}

}  // namespace esc::lab
