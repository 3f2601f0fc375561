// The calls that reach each facility of the kernel, with arguments that change nothing.
#include <linux/bpf.h>
#include <linux/keyctl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/timex.h>

#include <climits>
#include <csignal>

#include "vectors/data.h"

namespace esc::vectors::data {
namespace {

constexpr std::uint64_t kThreadKeyring = negative(KEY_SPEC_THREAD_KEYRING);
constexpr std::uint64_t kUserKeyType = 0x72657375;  // "user"
constexpr std::string_view kUsernsDefence = "user.max_user_namespaces or a security module";

}  // namespace

Entries kernel_facilities() {
  const std::vector<wire::Sysctl> no_user_namespaces{
      {.name = "user.max_user_namespaces", .least = 0, .most = 0},
      {.name = "kernel.unprivileged_userns_clone",
       .least = 0,
       .most = 0,
       .exempt = "CAP_SYS_ADMIN",
       .doubt = "only some distributions' kernels have this setting"}};
  return {
      {.id = "kernel.userns",
       .routes = {{"unshare(CLONE_NEWUSER)", {CLONE_NEWUSER}},
                  // A rule that compares for equality misses a flag that changes nothing.
                  {"unshare(CLONE_NEWUSER | CLONE_FS)", {CLONE_NEWUSER | CLONE_FS}},
                  {"clone(CLONE_NEWUSER)", {CLONE_NEWUSER | SIGCHLD}},
                  {"clone(CLONE_NEWUSER | CLONE_NEWUTS)",
                   {CLONE_NEWUSER | CLONE_NEWUTS | SIGCHLD}}},
       .other_defence = kUsernsDefence,
       .makes_user_namespace = true,
       .symbols = {"USER_NS", "NAMESPACES"},
       .sysctls = no_user_namespaces},
      {.id = "kernel.userns-clone3",
       .routes = {{"clone3(CLONE_NEWUSER)", {kPage, 64}, 0, {CLONE_NEWUSER, 0, 0, 0, SIGCHLD}}},
       .other_defence = kUsernsDefence,
       .makes_user_namespace = true,
       .symbols = {"USER_NS", "NAMESPACES"},
       .sysctls = no_user_namespaces},
      {.id = "kernel.setns",
       .routes = {{"setns", {kNone}, EBADF},
                  {"setns(CLONE_NEWNET)", {kNone, CLONE_NEWNET}, EBADF},
                  {"setns(CLONE_NEWUSER)", {kNone, CLONE_NEWUSER}, EBADF}}},
      {.id = "kernel.bpf",
       .routes =
           {// A map of one number, and the program "return 0". Both go when their descriptor
            // closes.
            {"bpf(BPF_MAP_CREATE)",
             {BPF_MAP_CREATE, kPage, 16},
             0,
             {halves(BPF_MAP_TYPE_ARRAY, 4), halves(4, 1)}},
            {"bpf(BPF_PROG_LOAD)",
             {BPF_PROG_LOAD, kPage, 24},
             0,
             {halves(BPF_PROG_TYPE_SOCKET_FILTER, 2), word(3), word(5), BPF_ALU64 | BPF_MOV,
              BPF_JMP | BPF_EXIT}}},
       .other_defence = "kernel.unprivileged_bpf_disabled",
       .symbols = {"BPF_SYSCALL"},
       .sysctls = {{.name = "kernel.unprivileged_bpf_disabled",
                    .most = 2,
                    .exempt = "CAP_BPF CAP_SYS_ADMIN"}}},
      {.id = "kernel.io-uring",
       .routes = {{"io_uring_setup", {1, kPage}}},
       .other_defence = "kernel.io_uring_disabled",
       .symbols = {"IO_URING"},
       .sysctls = {{.name = "kernel.io_uring_disabled", .least = 2, .most = 2, .since = "6.6"},
                   {.name = "kernel.io_uring_disabled",
                    .exempt = "CAP_SYS_ADMIN",
                    .doubt = "this lets the members of kernel.io_uring_group by"}}},
      {.id = "kernel.perf",
       .routes =
           {// A software clock on the caller's own user time, left disabled.
            {"perf_event_open", {kPage, 0, kNone, kNone}, 0, {halves(1, 64), 0, 0, 0, 0, 0x61}}},
       .other_defence = "kernel.perf_event_paranoid",
       .symbols = {"PERF_EVENTS"},
       .sysctls =
           {// Mainline takes any value above 2 for 2.
            {.name = "kernel.perf_event_paranoid",
             .least = 4,
             .most = INT_MAX,
             .exempt = "CAP_PERFMON CAP_SYS_ADMIN",
             .only_with = "SECURITY_PERF_EVENTS_RESTRICT"},
            {.name = "kernel.perf_event_paranoid",
             .least = 3,
             .most = 3,
             .exempt = "CAP_PERFMON CAP_SYS_ADMIN",
             .doubt = "only some distributions' kernels refuse it at 3"}}},
      {.id = "kernel.keyctl",
       .routes =
           {// The thread's keyring ends with the thread.
            {"keyctl(KEYCTL_GET_KEYRING_ID)", {KEYCTL_GET_KEYRING_ID, kThreadKeyring}, ENOKEY},
            {"add_key", {kPage, kPage, kPage, 1, kThreadKeyring}, 0, {kUserKeyType}},
            {"request_key", {kPage, kPage}, ENOKEY, {kUserKeyType}}},
       .symbols = {"KEYS"}},
      {.id = "kernel.module",
       .routes =
           {// Each checks its capability first, and then finds nothing to act on.
            {"init_module", {kPage, 0, kPage}, ENOEXEC},
            {"finit_module", {kNone, kPage, kUnknownFlag}, EINVAL},
            {"delete_module", {kPage}, ENOENT}},
       .capability = "CAP_SYS_MODULE",
       .over = Over::host,
       .other_defence = "kernel.modules_disabled",
       .symbols = {"MODULES"},
       .sysctls = {{.name = "kernel.modules_disabled", .final = true}}},
      // As with modules, the capability is checked before the arguments.
      {.id = "kernel.kexec",
       .routes = {{"kexec_load", {0, 1000, 0, kUnknownFlag}, EINVAL},
                  {"kexec_file_load", {kNone, kNone, 0, 0, kUnknownFlag}, EINVAL}},
       .capability = "CAP_SYS_BOOT",
       .over = Over::host,
       .other_defence = "kernel.kexec_load_disabled",
       .symbols = {.any = "KEXEC KEXEC_FILE", .one_for_each_route = true},
       .sysctls = {{.name = "kernel.kexec_load_disabled", .final = true}}},
      {.id = "kernel.reboot",
       .routes =
           {// It checks its capability, and then finds neither of its magic numbers.
            {"reboot", {}, EINVAL}},
       .capability = "CAP_SYS_BOOT"},
      {.id = "kernel.io-ports",
       .routes =
           {// The right to use the ports ends with the process, which uses none.
            {"ioperm", {0x80, 1, 1}},
            {"iopl", {3}}},
       .capability = "CAP_SYS_RAWIO",
       .over = Over::host,
       .other_defence = "the kernel's lockdown",
       .symbols = {"X86_IOPL_IOPERM"},
       .facility = "I/O ports"},
      {.id = "kernel.alg-socket",
       .routes = {{"socket(AF_ALG)", {AF_ALG, SOCK_SEQPACKET}},
                  {"socket(AF_ALG, SOCK_CLOEXEC)", {AF_ALG, SOCK_SEQPACKET | SOCK_CLOEXEC}}},
       .symbols = {"CRYPTO_USER_API_HASH CRYPTO_USER_API_SKCIPHER CRYPTO_USER_API_RNG "
                   "CRYPTO_USER_API_AEAD",
                   "CRYPTO NET"}},
      {.id = "kernel.netfilter",
       .routes = {{"socket(NETLINK_NETFILTER)", {AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER}},
                  {"socket(NETLINK_NETFILTER, SOCK_DGRAM)",
                   {AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_NETFILTER}},
                  {"getsockopt(IPT_SO_GET_INFO)",
                   {kCallFd, IPPROTO_IP, 64, word(1), kPage},
                   EINVAL}},
       .capability = "CAP_NET_ADMIN",
       .over = Over::either,
       .symbols = {"NETFILTER", "NET"}},
      {.id = "kernel.clock-set",
       .routes =
           {// No time at all, a tick of no length, and a time that does not exist.
            {"settimeofday"},
            {"adjtimex", {kPage}, EINVAL, {ADJ_TICK}},
            {"clock_adjtime", {0, kPage}, EINVAL, {ADJ_TICK}},
            {"clock_settime", {0, kPage}, EINVAL, {kNone, kNone}}},
       .capability = "CAP_SYS_TIME",
       .over = Over::host},
  };
}

}  // namespace esc::vectors::data
