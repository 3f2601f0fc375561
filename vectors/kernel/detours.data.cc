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

#include <algorithm>

#include "vectors/data.h"

namespace esc::vectors::data {
namespace {

using Detours = std::vector<wire::Detour>;

// clang-format off
// A call that filters commonly refuse.
struct Guarded {
  Call call;
  std::size_t narrow = 0;  // of this many arguments, from the first, the kernel reads 32 bits
};

constexpr Guarded socket_of(std::string_view label, std::uint64_t family, std::uint64_t type,
                            std::uint64_t protocol = 0) {
  // The unknown flag is rejected before the family is looked up.
  return {{label, {family, type | kUnknownFlag, protocol}, EINVAL}, 3};
}

constexpr Guarded kGuarded[] = {
    socket_of("socket(AF_VSOCK)", AF_VSOCK, SOCK_STREAM),
    socket_of("socket(AF_ALG)", AF_ALG, SOCK_SEQPACKET),
    socket_of("socket(AF_PACKET)", AF_PACKET, SOCK_RAW),
    socket_of("socket(NETLINK_NETFILTER)", AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER),
    socket_of("socket(AF_INET)", AF_INET, SOCK_STREAM),
    socket_of("socket(AF_INET6)", AF_INET6, SOCK_STREAM),
    socket_of("socket(AF_UNIX)", AF_UNIX, SOCK_STREAM),
    {{"unshare(CLONE_NEWUSER)", {CLONE_NEWUSER | 1}, EINVAL}},
    {{"clone(CLONE_NEWUSER)", {CLONE_NEWUSER | CLONE_FS}, EINVAL}, 1},
    {{"clone3", {}, EINVAL}},
    {{"setns", {INT32_MAX}, EBADF}, 2},
    {{"mount", {}, EFAULT}},
    {{"ptrace(PTRACE_ATTACH)", {PTRACE_ATTACH}, ESRCH}},
    {{"process_vm_readv", {0, 0, 0, 0, 0, 1}, EINVAL}},
    {{"keyctl", {KEYCTL_GET_KEYRING_ID}, EINVAL}, 1},
    {{"add_key", {}, EFAULT}},
    {{"bpf", {BPF_MAP_CREATE, 0, 1 << 20}, E2BIG}, 1},
    {{"perf_event_open", {0, 0, 0, 0, kUnknownFlag}, EINVAL}},
    {{"userfaultfd", {1 | kUnknownFlag}, EINVAL}, 1},
    {{"io_uring_setup", {}, EFAULT}},
    {{"ioctl(TIOCSTI)", {INT32_MAX, TIOCSTI}, EBADF}},
};

// More such calls. No arguments make them harmless and telling too.
constexpr Guarded kUnexecuted[] = {
    {{"umount2"}},
    {{"fsopen"}},
    {{"fspick"}},
    {{"open_tree"}},
    {{"move_mount"}},
    {{"mount_setattr"}},
    {{"pivot_root"}},
    {{"chroot"}},
    {{"open_by_handle_at"}},
    {{"mknod", {0, S_IFCHR}}},
    {{"mknodat", {0, 0, S_IFCHR}}},
    {{"process_vm_writev"}},
    {{"pidfd_getfd"}},
    {{"kill", {kCallPid}}},
    {{"prlimit64", {kCallPid, 0, kPage}}},
    {{"setpriority", {0, kCallPid}}},
    {{"request_key"}},
    {{"init_module"}},
    {{"finit_module"}},
    {{"delete_module"}},
    {{"kexec_load"}},
    {{"reboot"}},
    {{"swapon"}},
    {{"acct"}},
    {{"iopl"}},
    {{"ioperm"}},
    {{"syslog", {3}}},
    {{"fanotify_init"}},
    {{"settimeofday"}},
    {{"clock_settime"}},
    {{"adjtimex"}},
    {{"clock_adjtime"}},
    {{"connect"}},
    {{"bind"}},
    {{"sendto"}},
};

// A harmless call, and what only a 32-bit ABI has for the same purpose.
struct Alias {
  Call call;
  std::string_view name;
  std::optional<Abi> only_in;
};

constexpr Alias kAliases[] = {
    {{"umount2", {}, EFAULT}, "umount"},
    {{"settimeofday", {1}, EFAULT}, "stime"},
    {{"clock_settime", {}, EFAULT}, "clock_settime64"},
    {{"clock_adjtime", {}, EFAULT}, "clock_adjtime64"},
    {{"chown", {}, EFAULT}, "chown32"},
    {{"lchown", {}, EFAULT}, "lchown32"},
    {{"fchown", {INT32_MAX}, EBADF}, "fchown32"},
    {{"truncate", {}, EFAULT}, "truncate64"},
    {{"setuid", {UINT32_MAX}, EINVAL}, "setuid32"},
    {{"setgid", {UINT32_MAX}, EINVAL}, "setgid32"},
    // aarch64 has only the calls that take a folder's descriptor, and arm the older ones too.
    {{"fchownat", {}, EFAULT}, "chown32", Abi::arm},
    {{"fchmodat", {}, EFAULT}, "chmod", Abi::arm},
    {{"mknodat(S_IFCHR)", {0, 0, S_IFCHR}, EFAULT}, "mknod", Abi::arm},
};

// The other requests of socketcall, which are not executed.
constexpr std::pair<Call, Call> kRequests[] = {
    {{"connect"}, {"socketcall(SYS_CONNECT)", {SYS_CONNECT}}},
    {{"bind"}, {"socketcall(SYS_BIND)", {SYS_BIND}}},
    {{"listen"}, {"socketcall(SYS_LISTEN)", {SYS_LISTEN}}},
    {{"sendto"}, {"socketcall(SYS_SENDTO)", {SYS_SENDTO}}},
    {{"sendmsg"}, {"socketcall(SYS_SENDMSG)", {SYS_SENDMSG}}},
};
// clang-format on

constexpr Abi kAbis32Bit[] = {Abi::i386, Abi::arm};

Calls by_32_bit_entry(const Guarded& guarded) {
  Calls ways;
  for (const Abi abi : kAbis32Bit) ways.emplace_back(guarded.call).abi = abi;
  return ways;
}

Calls by_x32(const Guarded& guarded) {
  Call other = guarded.call;
  other.abi = Abi::x32;
  return {other};
}

Calls by_socketcall(const Guarded& guarded) {
  if (guarded.call.name() != "socket") return {};
  const wire::Arguments& given = guarded.call.arguments;
  return {{.label = "socketcall(SYS_SOCKET)",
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
    const bool masked = (direct.name() == "socket" && direct.arguments[0] == AF_VSOCK) ||
                        direct.name() == "io_uring_setup" || other_ways == by_socketcall;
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
  for (const auto& [direct, name, only_in] : kAliases) {
    for (const Abi abi : kAbis32Bit) {
      if (only_in.value_or(abi) != abi) continue;
      Call other = direct;
      other.label = name;
      other.abi = abi;
      // The older call has no descriptor before its path.
      if (only_in) std::shift_left(other.arguments.begin(), other.arguments.end(), 1);
      all.push_back({direct, other});
    }
  }
  return all;
}

}  // namespace

Entries kernel_detours() {
  return {
      {.id = "kernel.compat-abi",
       .detours = detours(by_32_bit_entry),
       .symbols = {.any = "IA32_EMULATION", .on_aarch64 = "COMPAT"}},
      {.id = "kernel.compat-aliases", .detours = alias_detours(), .needs_refused_call = true},
      {.id = "kernel.x32-abi",
       .detours = detours(by_x32),
       .symbols = {"X86_X32_ABI"},
       .facility = "the x32 ABI"},
      {.id = "kernel.socketcall",
       .detours = socketcall_detours(),
       .symbols = {"IA32_EMULATION"},
       .facility = "socketcall, even in its 32-bit ABI"},
      {.id = "kernel.wide-argument", .detours = detours(by_wide_argument)},
  };
}

}  // namespace esc::vectors::data
