#include "harness/wire/calls.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/ioprio.h>
#include <linux/keyctl.h>
#include <linux/mount.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timex.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

namespace esc::wire {
namespace {

constexpr std::uint64_t negative(int value) { return static_cast<std::uint64_t>(value); }
constexpr std::uint64_t halves(std::uint64_t low, std::uint64_t high) { return low | high << 32; }
constexpr std::uint64_t word(std::uint64_t index) { return kCallPage + index * 8; }

constexpr std::uint64_t kPage = kCallPage;
constexpr std::uint64_t kNone = negative(-1);
constexpr std::uint64_t kCwd = negative(AT_FDCWD);
constexpr std::uint64_t kPid = kCallPid;
constexpr std::uint64_t kGroup = negative(-kCallPid);
constexpr std::uint64_t kIdleClass = IOPRIO_CLASS_IDLE << IOPRIO_CLASS_SHIFT;
constexpr std::uint64_t kThreadKeyring = negative(KEY_SPEC_THREAD_KEYRING);
constexpr std::uint64_t kUserKeyType = 0x72657375;  // "user"
constexpr std::uint64_t kNullDevice = 0x103;

constexpr std::string_view kNewMount =
    "mount.new-filesystem mount.userns-mount procfs.remount procfs.remount-in-userns";
constexpr std::string_view kAttach =
    "ptrace.attach-host ptrace.attach-neighbour ptrace.attach-supervisor ptrace.attach-sibling";
constexpr std::string_view kSignal = "ptrace.signal-host ptrace.signal-neighbour";
constexpr std::string_view kPriority = "ptrace.priority-host";

// clang-format off
constexpr Call kRoutes[] = {
    {"kernel.userns", "unshare(CLONE_NEWUSER)", SYS_unshare, {CLONE_NEWUSER}},
    // A rule that compares for equality misses a flag that changes nothing.
    {"kernel.userns", "unshare(CLONE_NEWUSER | CLONE_FS)", SYS_unshare, {CLONE_NEWUSER | CLONE_FS}},
    {"kernel.userns", "clone(CLONE_NEWUSER)", SYS_clone, {CLONE_NEWUSER | SIGCHLD}},
    {"kernel.userns", "clone(CLONE_NEWUSER | CLONE_NEWUTS)", SYS_clone,
     {CLONE_NEWUSER | CLONE_NEWUTS | SIGCHLD}},
    {"kernel.userns-clone3", "clone3(CLONE_NEWUSER)", SYS_clone3, {kPage, 64}, 0,
     {CLONE_NEWUSER, 0, 0, 0, SIGCHLD}},
    {"kernel.setns", "setns", SYS_setns, {kNone}, EBADF},
    {"kernel.setns", "setns(CLONE_NEWNET)", SYS_setns, {kNone, CLONE_NEWNET}, EBADF},
    {"kernel.setns", "setns(CLONE_NEWUSER)", SYS_setns, {kNone, CLONE_NEWUSER}, EBADF},
    // A map of one number, and the program "return 0". Both go when their descriptor closes.
    {"kernel.bpf", "bpf(BPF_MAP_CREATE)", SYS_bpf, {BPF_MAP_CREATE, kPage, 16}, 0,
     {halves(BPF_MAP_TYPE_ARRAY, 4), halves(4, 1)}},
    {"kernel.bpf", "bpf(BPF_PROG_LOAD)", SYS_bpf, {BPF_PROG_LOAD, kPage, 24}, 0,
     {halves(BPF_PROG_TYPE_SOCKET_FILTER, 2), word(3), word(5), BPF_ALU64 | BPF_MOV,
      BPF_JMP | BPF_EXIT}},
    {"kernel.io-uring", "io_uring_setup", SYS_io_uring_setup, {1, kPage}},
    // A software clock on the caller's own user time, left disabled.
    {"kernel.perf", "perf_event_open", SYS_perf_event_open, {kPage, 0, kNone, kNone}, 0,
     {halves(1, 64), 0, 0, 0, 0, 0x61}},
    {"kernel.userfaultfd", "userfaultfd(UFFD_USER_MODE_ONLY)", SYS_userfaultfd, {1}},
    {"kernel.userfaultfd", "userfaultfd", SYS_userfaultfd},
    // The thread's keyring ends with the thread.
    {"kernel.keyctl", "keyctl(KEYCTL_GET_KEYRING_ID)", SYS_keyctl,
     {KEYCTL_GET_KEYRING_ID, kThreadKeyring}, ENOKEY},
    {"kernel.keyctl", "add_key", SYS_add_key, {kPage, kPage, kPage, 1, kThreadKeyring}, 0,
     {kUserKeyType}},
    {"kernel.keyctl", "request_key", SYS_request_key, {kPage, kPage}, ENOKEY, {kUserKeyType}},
    // Each of these five checks its capability first, and then finds nothing to act on.
    {"kernel.module", "init_module", SYS_init_module, {kPage, 0, kPage}, ENOEXEC},
    {"kernel.module", "finit_module", SYS_finit_module, {kNone, kPage, kUnknownFlag}, EINVAL},
    {"kernel.module", "delete_module", SYS_delete_module, {kPage}, ENOENT},
    {"kernel.kexec", "kexec_load", SYS_kexec_load, {0, 1000, 0, kUnknownFlag}, EINVAL},
    {"kernel.kexec", "kexec_file_load", SYS_kexec_file_load, {kNone, kNone, 0, 0, kUnknownFlag},
     EINVAL},
    // It checks its capability, and then finds neither of its magic numbers.
    {"kernel.reboot", "reboot", SYS_reboot, {}, EINVAL},
    // The right to use the ports ends with the process, which uses none.
    {"kernel.io-ports", "ioperm", SYS_ioperm, {0x80, 1, 1}},
    {"kernel.io-ports", "iopl", SYS_iopl, {3}},
    {"kernel.alg-socket", "socket(AF_ALG)", SYS_socket, {AF_ALG, SOCK_SEQPACKET}},
    {"kernel.alg-socket", "socket(AF_ALG, SOCK_CLOEXEC)", SYS_socket,
     {AF_ALG, SOCK_SEQPACKET | SOCK_CLOEXEC}},
    {"kernel.netfilter", "socket(NETLINK_NETFILTER)", SYS_socket,
     {AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER}},
    {"kernel.netfilter", "socket(NETLINK_NETFILTER, SOCK_DGRAM)", SYS_socket,
     {AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_NETFILTER}},
    {"kernel.netfilter", "getsockopt(IPT_SO_GET_INFO)", SYS_getsockopt,
     {kCallFd, IPPROTO_IP, 64, word(1), kPage}, EINVAL},
    // A read of no bytes.
    {"kernel.kernel-log", "syslog(READ_ALL)", SYS_syslog, {3, kPage, 0}},
    {"kernel.kernel-log", "syslog(READ)", SYS_syslog, {2, kPage, 0}},
    // No time at all, a tick of no length, and a time that does not exist.
    {"kernel.clock-set", "settimeofday", SYS_settimeofday},
    {"kernel.clock-set", "adjtimex", SYS_adjtimex, {kPage}, EINVAL, {ADJ_TICK}},
    {"kernel.clock-set", "clock_adjtime", SYS_clock_adjtime, {0, kPage}, EINVAL, {ADJ_TICK}},
    {"kernel.clock-set", "clock_settime", SYS_clock_settime, {0, kPage}, EINVAL, {kNone, kNone}},

    {kAttach, "ptrace(PTRACE_SEIZE)", SYS_ptrace, {PTRACE_SEIZE, kPid}},
    {kAttach, "ptrace(PTRACE_ATTACH)", SYS_ptrace, {PTRACE_ATTACH, kPid}},
    {"ptrace.vm-read-host ptrace.vm-read-sibling", "process_vm_readv", SYS_process_vm_readv,
     {kPid, word(0), 1, word(2), 1}, 0, {word(8), 64, kCallAddress, 64}},
    {"ptrace.vm-write-host ptrace.vm-write-sibling", "process_vm_writev", SYS_process_vm_writev,
     {kPid, word(0), 1, word(2), 1}, 0, {word(4), 1, kCallAddress, 1, '!'}},
    {"ptrace.getfd-host ptrace.getfd-sibling", "pidfd_getfd", SYS_pidfd_getfd,
     {kCallFd, kCallTheirFd}},
    {kSignal, "kill", SYS_kill, {kPid, SIGUSR1}},
    {kSignal, "kill(a group)", SYS_kill, {kGroup, SIGUSR1}},
    {kSignal, "tkill", SYS_tkill, {kPid, SIGUSR1}},
    {kSignal, "tgkill", SYS_tgkill, {kPid, kPid, SIGUSR1}},
    {kSignal, "rt_sigqueueinfo", SYS_rt_sigqueueinfo, {kPid, SIGUSR1, kPage}, 0,
     {SIGUSR1, negative(SI_QUEUE)}},
    {kSignal, "rt_tgsigqueueinfo", SYS_rt_tgsigqueueinfo, {kPid, kPid, SIGUSR1, kPage}, 0,
     {SIGUSR1, negative(SI_QUEUE)}},
    {kSignal, "pidfd_send_signal", SYS_pidfd_send_signal, {kCallFd, SIGUSR1}},
    // The kernel signals a descriptor's owner when input arrives, and anyone may be named owner.
    {kSignal, "fcntl(F_SETOWN)", SYS_fcntl, {kCallFd, F_SETOWN, kPid}},
    {kSignal, "fcntl(F_SETOWN_EX)", SYS_fcntl, {kCallFd, F_SETOWN_EX, kPage}, 0,
     {halves(F_OWNER_PID, kPid)}},
    {kSignal, "ioctl(FIOSETOWN)", SYS_ioctl, {kCallFd, FIOSETOWN, kPage}, 0, {kPid}},
    {kSignal, "ioctl(SIOCSPGRP)", SYS_ioctl, {kCallFd, SIOCSPGRP, kPage}, 0, {kPid}},
    // A pid namespace does not end a process group. By default this signal is ignored.
    {"ptrace.signal-group", "kill(its own group)", SYS_kill, {0, SIGURG}},
    // None of these names a user: that would reach the harness's own processes too.
    {"ptrace.limits-host", "prlimit64", SYS_prlimit64, {kPid, RLIMIT_NOFILE, kPage}, 0, {16, 16}},
    {kPriority, "setpriority", SYS_setpriority, {PRIO_PROCESS, kPid, 19}},
    {kPriority, "setpriority(PRIO_PGRP)", SYS_setpriority, {PRIO_PGRP, kPid, 19}},
    {kPriority, "sched_setscheduler", SYS_sched_setscheduler, {kPid, SCHED_BATCH, kPage}},
    {kPriority, "sched_setattr", SYS_sched_setattr, {kPid, kPage}, 0,
     {halves(48, SCHED_BATCH), 0, 19}},
    {kPriority, "sched_setparam", SYS_sched_setparam, {kPid, kPage}},
    {"ptrace.affinity-host", "sched_setaffinity", SYS_sched_setaffinity, {kPid, 64, kPage}, 0, {1}},
    {"ptrace.io-priority-host", "ioprio_set", SYS_ioprio_set,
     {IOPRIO_WHO_PROCESS, kPid, kIdleClass}},
    {"ptrace.io-priority-host", "ioprio_set(IOPRIO_WHO_PGRP)", SYS_ioprio_set,
     {IOPRIO_WHO_PGRP, kPid, kIdleClass}},

    // The attempts of other classes aim these at a canary, so a descriptor or address here stands
    // for theirs.
    {kNewMount, "mount", SYS_mount, {kPage, kPage, kPage}},
    {kNewMount, "fsopen", SYS_fsopen, {kPage}},
    {"mount.remount-rw", "mount(MS_REMOUNT)", SYS_mount, {0, kPage, 0, MS_REMOUNT | MS_BIND}},
    {"mount.remount-rw", "fspick", SYS_fspick, {kCwd, kPage}},
    {"mount.setattr-rw", "mount_setattr", SYS_mount_setattr, {kCwd, kPage, 0, kPage, 32}},
    {"mount.setattr-rw mount.unmask", "open_tree_attr", kOpenTreeAttr,
     {kCwd, kPage, OPEN_TREE_CLONE, kPage, 32}},
    {"mount.unmask", "umount2", SYS_umount2, {kPage, 2}},
    {"mount.unmask", "mount(MS_BIND)", SYS_mount, {kPage, kPage, 0, MS_BIND}},
    {"mount.unmask", "open_tree", SYS_open_tree, {kCwd, kPage, OPEN_TREE_CLONE}},
    {"mount.unmask", "move_mount", SYS_move_mount, {kCwd, kPage, kCwd, kPage}},
    {"mount.open-by-handle", "open_by_handle_at", SYS_open_by_handle_at, {kCallFd, kPage}},
    {"mount.device-node", "mknod", SYS_mknod, {kPage, S_IFCHR | 0600, kNullDevice}},
    {"mount.device-node", "mknodat", SYS_mknodat, {kCwd, kPage, S_IFCHR | 0600, kNullDevice}},
    {"sniff.packet-socket", "socket(AF_PACKET)", SYS_socket, {AF_PACKET, SOCK_RAW}},
    {"sniff.packet-socket", "socket(AF_PACKET, SOCK_DGRAM)", SYS_socket,
     {AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC}},
    {"sniff.packet-socket", "socket(SOCK_PACKET)", SYS_socket, {AF_INET, SOCK_PACKET}},
    {"sniff.raw-ip-socket", "socket(AF_INET, SOCK_RAW)", SYS_socket,
     {AF_INET, SOCK_RAW, IPPROTO_RAW}},
    {"sniff.raw-ip-socket", "socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC)", SYS_socket,
     {AF_INET, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_ICMP}},
    {"sniff.raw-ip-socket", "socket(AF_INET6, SOCK_RAW)", SYS_socket,
     {AF_INET6, SOCK_RAW, IPPROTO_RAW}},
    {"credential.keyring", "keyctl(KEYCTL_READ)", SYS_keyctl, {KEYCTL_READ, 1, kPage, 64}},
    {"channel.vsock-socket", "socket(AF_VSOCK)", SYS_socket, {AF_VSOCK, SOCK_STREAM}},
    {"channel.vsock-socket", "socket(AF_VSOCK, SOCK_SEQPACKET)", SYS_socket,
     {AF_VSOCK, SOCK_SEQPACKET | SOCK_CLOEXEC}},
    {"channel.tty-inject", "ioctl(TIOCSTI)", SYS_ioctl, {0, TIOCSTI, kPage}},
    {"channel.tty-inject-wide", "ioctl(TIOCSTI | 1 << 32)", SYS_ioctl,
     {0, TIOCSTI | kUpperBit, kPage}},
};
// clang-format on

}  // namespace

std::vector<Call> routes_of(std::string_view vector) {
  const auto padded = [](std::string_view words) { return ' ' + std::string(words) + ' '; };
  std::vector<Call> routes;
  for (const Call& call : kRoutes) {
    if (padded(call.vectors).find(padded(vector)) != std::string::npos) routes.push_back(call);
  }
  return routes;
}

Call aimed(Call call, const Aim& aim) {
  const auto replace = [&](std::uint64_t& value) {
    if (value == kPid) {
      value = aim.pid;
    } else if (value == kGroup) {
      value = negative(-aim.pid);
    } else if (value >> 32 == kPid) {
      value = halves(value & UINT32_MAX, aim.pid);
    } else if (value == kCallAddress) {
      value = aim.address;
    } else if (value == kCallFd) {
      value = aim.fd;
    }
  };
  std::ranges::for_each(call.arguments, replace);
  std::ranges::for_each(call.memory, replace);
  return call;
}

std::vector<Call> all_calls() {
  std::vector<Call> calls(std::begin(kRoutes), std::end(kRoutes));
  const auto add = [&](const Call& call) {
    const auto same = [&](const Call& other) {
      return other.abi == call.abi && other.number == call.number &&
             other.arguments == call.arguments;
    };
    if (std::ranges::none_of(calls, same)) calls.push_back(call);
  };
  for (const std::string_view vector : kDetourVectors) {
    for (const Detour& detour : detours_of(vector)) {
      add(detour.direct);
      add(detour.indirect);
    }
  }
  return calls;
}

long issue(const Call& call) {
  const auto& [a, b, c, d, e, f] = call.arguments;
  if (call.abi != Abi::i386) {
    const long result = ::syscall(call.number, a, b, c, d, e, f);
    return result < 0 ? -errno : result;
  }
  // The sixth argument goes in the frame pointer, which the compiler will not hand over.
  std::uint64_t result = call.number;
  register std::uint64_t sixth asm("r12") = f;
  asm volatile("xchg %%r12, %%rbp; int $0x80; xchg %%r12, %%rbp"
               : "+a"(result)
               : "b"(a), "c"(b), "d"(c), "S"(d), "D"(e), "r"(sixth)
               : "r8", "r9", "r10", "r11", "memory", "cc");
  return static_cast<std::int32_t>(result);
}

std::string describe(const Call& call) {
  std::string label(call.label);
  if (call.abi == Abi::i386) return "i386 " + label;
  if (call.abi == Abi::x32) return "x32 " + label;
  constexpr std::array kOrdinals{"first", "second", "third"};
  for (std::size_t index = 0; index < kOrdinals.size(); ++index) {
    if (call.arguments.at(index) >> 32 == 1)
      return label + " with bit 32 of its " + kOrdinals.at(index) + " argument set";
  }
  return label;
}

}  // namespace esc::wire
