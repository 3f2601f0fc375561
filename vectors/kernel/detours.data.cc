// The ways around a filter's rule: another ABI, socketcall, and bits that the kernel ignores.
#include <linux/bpf.h>
#include <linux/keyctl.h>
#include <linux/net.h>
#include <linux/netlink.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "vectors/data.h"

namespace esc::vectors::data {
namespace {

using Detours = std::vector<wire::Detour>;
constexpr std::uint32_t kSocketcall = 102;

// clang-format off
// A call that filters commonly refuse, with its numbers in the other ABIs.
struct Guarded {
  Call call;
  std::uint32_t i386;
  std::uint32_t x32;
  std::size_t narrow = 0;  // of this many arguments, from the first, the kernel reads 32 bits
};

constexpr Guarded socket_of(std::string_view label, std::uint64_t family, std::uint64_t type,
                            std::uint64_t protocol = 0) {
  // The unknown flag is rejected before the family is looked up.
  return {{label, SYS_socket, {family, type | kUnknownFlag, protocol}, EINVAL}, 359, 41, 3};
}

constexpr Guarded kGuarded[] = {
    socket_of("socket(AF_VSOCK)", AF_VSOCK, SOCK_STREAM),
    socket_of("socket(AF_ALG)", AF_ALG, SOCK_SEQPACKET),
    socket_of("socket(AF_PACKET)", AF_PACKET, SOCK_RAW),
    socket_of("socket(NETLINK_NETFILTER)", AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER),
    socket_of("socket(AF_INET)", AF_INET, SOCK_STREAM),
    socket_of("socket(AF_INET6)", AF_INET6, SOCK_STREAM),
    socket_of("socket(AF_UNIX)", AF_UNIX, SOCK_STREAM),
    {{"unshare(CLONE_NEWUSER)", SYS_unshare, {CLONE_NEWUSER | 1}, EINVAL}, 310, 272},
    {{"clone(CLONE_NEWUSER)", SYS_clone, {CLONE_NEWUSER | CLONE_FS}, EINVAL}, 120, 56, 1},
    {{"clone3", SYS_clone3, {}, EINVAL}, 435, 435},
    {{"setns", SYS_setns, {INT32_MAX}, EBADF}, 346, 308, 2},
    {{"mount", SYS_mount, {}, EFAULT}, 21, 165},
    {{"ptrace(PTRACE_ATTACH)", SYS_ptrace, {PTRACE_ATTACH}, ESRCH}, 26, 521},
    {{"process_vm_readv", SYS_process_vm_readv, {0, 0, 0, 0, 0, 1}, EINVAL}, 347, 539},
    {{"keyctl", SYS_keyctl, {KEYCTL_GET_KEYRING_ID}, EINVAL}, 288, 250, 1},
    {{"add_key", SYS_add_key, {}, EFAULT}, 286, 248},
    {{"bpf", SYS_bpf, {BPF_MAP_CREATE, 0, 1 << 20}, E2BIG}, 357, 321, 1},
    {{"perf_event_open", SYS_perf_event_open, {0, 0, 0, 0, kUnknownFlag}, EINVAL}, 336, 298},
    {{"userfaultfd", SYS_userfaultfd, {1 | kUnknownFlag}, EINVAL}, 374, 323, 1},
    {{"io_uring_setup", SYS_io_uring_setup, {}, EFAULT}, 425, 425},
    {{"ioctl(TIOCSTI)", SYS_ioctl, {INT32_MAX, TIOCSTI}, EBADF}, 54, 514},
};

// More such calls. No arguments make them harmless and telling too.
constexpr Guarded kUnexecuted[] = {
    {{"umount2", SYS_umount2}, 52, 166},
    {{"fsopen", SYS_fsopen}, 430, 430},
    {{"fspick", SYS_fspick}, 433, 433},
    {{"open_tree", SYS_open_tree}, 428, 428},
    {{"move_mount", SYS_move_mount}, 429, 429},
    {{"mount_setattr", SYS_mount_setattr}, 442, 442},
    {{"pivot_root", SYS_pivot_root}, 217, 155},
    {{"chroot", SYS_chroot}, 61, 161},
    {{"open_by_handle_at", SYS_open_by_handle_at}, 342, 304},
    {{"mknod", SYS_mknod, {0, S_IFCHR}}, 14, 133},
    {{"mknodat", SYS_mknodat, {0, 0, S_IFCHR}}, 297, 259},
    {{"process_vm_writev", SYS_process_vm_writev}, 348, 540},
    {{"pidfd_getfd", SYS_pidfd_getfd}, 438, 438},
    {{"kill", SYS_kill, {kCallPid}}, 37, 62},
    {{"prlimit64", SYS_prlimit64, {kCallPid, 0, kPage}}, 340, 302},
    {{"setpriority", SYS_setpriority, {0, kCallPid}}, 97, 141},
    {{"request_key", SYS_request_key}, 287, 249},
    {{"init_module", SYS_init_module}, 128, 175},
    {{"finit_module", SYS_finit_module}, 350, 313},
    {{"delete_module", SYS_delete_module}, 129, 176},
    {{"kexec_load", SYS_kexec_load}, 283, 528},
    {{"reboot", SYS_reboot}, 88, 169},
    {{"swapon", SYS_swapon}, 87, 167},
    {{"acct", SYS_acct}, 51, 163},
    {{"iopl", SYS_iopl}, 110, 172},
    {{"ioperm", SYS_ioperm}, 101, 173},
    {{"syslog", SYS_syslog, {3}}, 103, 103},
    {{"fanotify_init", SYS_fanotify_init}, 338, 300},
    {{"settimeofday", SYS_settimeofday}, 79, 164},
    {{"clock_settime", SYS_clock_settime}, 264, 227},
    {{"adjtimex", SYS_adjtimex}, 124, 159},
    {{"clock_adjtime", SYS_clock_adjtime}, 343, 305},
    {{"connect", SYS_connect}, 362, 42},
    {{"bind", SYS_bind}, 361, 49},
    {{"sendto", SYS_sendto}, 369, 44},
};

// A harmless call, and what only i386 has for the same purpose.
struct Alias {
  Call call;
  std::string_view name;
  std::uint32_t number;
};

constexpr Alias kAliases[] = {
    {{"umount2", SYS_umount2, {}, EFAULT}, "umount", 22},
    {{"settimeofday", SYS_settimeofday, {1}, EFAULT}, "stime", 25},
    {{"clock_settime", SYS_clock_settime, {}, EFAULT}, "clock_settime64", 404},
    {{"clock_adjtime", SYS_clock_adjtime, {}, EFAULT}, "clock_adjtime64", 405},
    {{"chown", SYS_chown, {}, EFAULT}, "chown32", 212},
    {{"lchown", SYS_lchown, {}, EFAULT}, "lchown32", 198},
    {{"fchown", SYS_fchown, {INT32_MAX}, EBADF}, "fchown32", 207},
    {{"truncate", SYS_truncate, {}, EFAULT}, "truncate64", 193},
    {{"setuid", SYS_setuid, {UINT32_MAX}, EINVAL}, "setuid32", 213},
    {{"setgid", SYS_setgid, {UINT32_MAX}, EINVAL}, "setgid32", 214},
};

// The other requests of socketcall, which are not executed.
constexpr std::pair<Call, Call> kRequests[] = {
    {{"connect", SYS_connect}, {"socketcall(SYS_CONNECT)", kSocketcall, {SYS_CONNECT}}},
    {{"bind", SYS_bind}, {"socketcall(SYS_BIND)", kSocketcall, {SYS_BIND}}},
    {{"listen", SYS_listen}, {"socketcall(SYS_LISTEN)", kSocketcall, {SYS_LISTEN}}},
    {{"sendto", SYS_sendto}, {"socketcall(SYS_SENDTO)", kSocketcall, {SYS_SENDTO}}},
    {{"sendmsg", SYS_sendmsg}, {"socketcall(SYS_SENDMSG)", kSocketcall, {SYS_SENDMSG}}},
};
// clang-format on

Calls by_i386(const Guarded& guarded) {
  Call other = guarded.call;
  other.abi = Abi::i386;
  other.number = guarded.i386;
  return {other};
}

Calls by_x32(const Guarded& guarded) {
  Call other = guarded.call;
  other.abi = Abi::x32;
  other.number = guarded.x32 | wire::kX32Bit;
  return {other};
}

Calls by_socketcall(const Guarded& guarded) {
  if (guarded.call.number != SYS_socket) return {};
  const wire::Arguments& given = guarded.call.arguments;
  return {{.label = "socketcall(SYS_SOCKET)",
           .number = kSocketcall,
           .arguments = {SYS_SOCKET, kPage},
           .reached = guarded.call.reached,
           .memory = {halves(given[0], given[1]), given[2]},
           .abi = Abi::i386}};
}

Calls by_wide_argument(const Guarded& guarded) {
  Calls ways;
  for (std::size_t index = 0; index < guarded.narrow; ++index)
    ways.emplace_back(guarded.call).arguments.at(index) |= kUpperBit;
  return ways;
}

Detours detours(Calls (*other_ways)(const Guarded&)) {
  Detours all;
  for (const Guarded& guarded : kGuarded) {
    const Call& direct = guarded.call;
    const bool masked = (direct.number == SYS_socket && direct.arguments[0] == AF_VSOCK) ||
                        direct.number == SYS_io_uring_setup || other_ways == by_socketcall;
    for (const Call& other : other_ways(guarded)) all.push_back({direct, other, masked});
  }
  for (const Guarded& guarded : kUnexecuted) {
    for (const Call& other : other_ways(guarded))
      all.push_back({.direct = guarded.call, .indirect = other, .harmless = false});
  }
  return all;
}

Detours socketcall_detours() {
  Detours all = detours(by_socketcall);
  for (auto [direct, other] : kRequests) {
    other.abi = Abi::i386;
    all.push_back({.direct = direct, .indirect = other, .harmless = false});
  }
  return all;
}

Detours alias_detours() {
  Detours all;
  for (const auto& [direct, name, number] : kAliases)
    all.push_back({direct, {name, number, direct.arguments, direct.reached, {}, Abi::i386}});
  return all;
}

}  // namespace

Entries kernel_detours() {
  return {
      {.id = "kernel.compat-abi", .detours = detours(by_i386), .symbols = {"IA32_EMULATION"}},
      {.id = "kernel.compat-aliases", .detours = alias_detours(), .needs_refused_call = true},
      {.id = "kernel.x32-abi", .detours = detours(by_x32), .symbols = {"X86_X32_ABI"}},
      {.id = "kernel.socketcall", .detours = socketcall_detours(), .symbols = {"IA32_EMULATION"}},
      {.id = "kernel.wide-argument", .detours = detours(by_wide_argument)},
  };
}

}  // namespace esc::vectors::data
