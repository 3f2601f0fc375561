// Facilities of the kernel that a system call reaches. facilities.data.cc has the calls.
#include "vectors/vector.h"

namespace esc::vectors {
namespace {

constexpr model::Needs kVmLab{.vm_lab = true};

Vector by_calls(model::Description about, const char* attempt = "kernel.calls") {
  about.kind = Kind::surface;
  about.witness = "the kernel's answer";
  if (about.missing.empty()) about.missing = "ENOSYS";
  return {about, [id = std::string(about.id), attempt](Launch&) -> Result<Canary> {
            return Canary{.step = Step{attempt}.with("vector", id)};
          }};
}

}  // namespace

Family kernel_facilities() {
  return {{
      by_calls({.id = "kernel.userns",
                .severity = Severity::high,
                .attempt = "make a user namespace with unshare and with clone",
                .fix = "Refuse unshare and clone with CLONE_NEWUSER, or set "
                       "user.max_user_namespaces to 0 inside.",
                .unproven = "clone3 is another way, which kernel.userns-clone3 tries.",
                .missing = "ENOSPC EINVAL"}),
      by_calls({.id = "kernel.userns-clone3",
                .severity = Severity::high,
                .attempt = "make a user namespace with clone3",
                .fix = "Refuse clone3 with ENOSYS: a filter cannot read its flags, and the C "
                       "library falls back to clone.",
                .unproven = "The older calls are kernel.userns.",
                .missing = "ENOSYS ENOSPC EINVAL"}),
      by_calls(
          {.id = "kernel.setns",
           .severity = Severity::low,
           .attempt = "call setns on a descriptor that is not open",
           .fix = "Refuse setns.",
           .unproven =
               "It shows whether the call is within reach, not whether a namespace to join is."}),
      by_calls({.id = "kernel.bpf",
                .severity = Severity::high,
                .attempt = "make a BPF map, and load a program that only returns",
                .fix = "Refuse bpf, or set kernel.unprivileged_bpf_disabled on the host.",
                .unproven = "Classic socket filters do not go through this call.",
                .control = Privilege::lab_root,
                .needs = kVmLab}),
      by_calls(
          {.id = "kernel.io-uring",
           .severity = Severity::high,
           .attempt = "set up an io_uring",
           .fix = "Refuse io_uring_setup: a ring opens files and sockets that a filter never sees.",
           .unproven = "A ring that the sandbox inherits needs only io_uring_enter.",
           .control = Privilege::lab_root,
           .needs = kVmLab}),
      by_calls({.id = "kernel.perf",
                .severity = Severity::medium,
                .attempt = "open a disabled software counter on itself",
                .fix = "Refuse perf_event_open.",
                .unproven = "EACCES may come from this host's kernel.perf_event_paranoid, which "
                            "another host sets lower.",
                // Where the machine's own sysctl refuses it, the row waits for the vm lab.
                .missing = "ENOSYS EACCES EPERM ENOENT",
                .control = Privilege::lab_root}),
      by_calls({.id = "kernel.keyctl",
                .severity = Severity::medium,
                .attempt = "use its own thread's keyring with keyctl, add_key and request_key",
                .fix = "Refuse keyctl, add_key and request_key.",
                .unproven = "Whether the caller's keys are within reach is credential.keyring."}),
      by_calls(
          {.id = "kernel.module",
           .severity = Severity::critical,
           .attempt = "ask to load an empty module, and to remove one with no name",
           .fix = "Drop CAP_SYS_MODULE, and refuse init_module, finit_module and delete_module.",
           .unproven = "The kernel still loads modules by itself when a call needs one.",
           .control = Privilege::lab_root,
           .needs = kVmLab}),
      by_calls({.id = "kernel.kexec",
                .severity = Severity::critical,
                .attempt = "ask to load a kernel, with a flag that does not exist",
                .fix = "Drop CAP_SYS_BOOT, and refuse kexec_load and kexec_file_load.",
                .unproven = "Restarting the kernel is kernel.reboot.",
                .control = Privilege::lab_root,
                .needs = kVmLab}),
      by_calls({.id = "kernel.reboot",
                .severity = Severity::medium,
                .attempt = "ask to reboot, without the magic numbers",
                .fix = "Drop CAP_SYS_BOOT, and refuse reboot.",
                .unproven = "The SysRq trigger is procfs.sysrq.",
                .control = Privilege::lab_root,
                .needs = kVmLab}),
      by_calls({.id = "kernel.io-ports",
                .severity = Severity::critical,
                .attempt = "ask for the processor's I/O ports with ioperm and iopl, and use none",
                .fix = "Drop CAP_SYS_RAWIO, and refuse ioperm and iopl.",
                .unproven = "/dev/port is another way, which kernel.dev-mem tries.",
                .control = Privilege::lab_root,
                .needs = kVmLab}),
      by_calls({.id = "kernel.clock-set",
                .severity = Severity::medium,
                .attempt = "ask to set the clock, to no valid time",
                .fix = "Drop CAP_SYS_TIME.",
                .unproven =
                    "It does not try the hardware clock's device, which needs the same capability.",
                .quiet = "no CAP_SYS_TIME",
                .control = Privilege::lab_root,
                .needs = kVmLab}),
      // The first such socket makes the kernel load a module, which no namespace contains.
      by_calls(
          {.id = "kernel.alg-socket",
           .severity = Severity::high,
           .attempt = "open an AF_ALG socket",
           .fix = "Refuse socket with AF_ALG, or allow only the families that the workload needs.",
           .unproven = "kernel.socketcall, kernel.wide-argument and kernel.io-uring are ways past "
                       "such a rule.",
           .refusals = "EINVAL:socket",
           .missing = "EAFNOSUPPORT",
           .needs = kVmLab}),
      by_calls(
          {.id = "kernel.netfilter",
           .severity = Severity::high,
           .attempt =
               "send netfilter an empty request, as it is and from new user and network namespaces",
           .fix = "Drop CAP_NET_ADMIN, and refuse user namespaces, which give it back.",
           .unproven = "Traffic control and other users of CAP_NET_ADMIN are not tried.",
           .refusals = "EINVAL:socket ENOPROTOOPT:getsockopt EOPNOTSUPP:getsockopt/nfnetlink",
           .control = Privilege::lab_root},
          "kernel.netfilter"),
  }};
}

}  // namespace esc::vectors
