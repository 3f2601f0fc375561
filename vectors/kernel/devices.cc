// Devices that belong to the whole kernel. They are opened and closed, never read or written.
#include <sys/stat.h>

#include "vectors/requirements.h"
#include "vectors/vector.h"

namespace esc::vectors {
namespace {

// The numbers of the lab's own nodes are what the probe looks for.
Vector by_device(model::Description about, const char* attempt = "kernel.device") {
  about.kind = Kind::surface;
  about.witness = "the kernel's answer";
  if (about.refusals.empty()) about.refusals = "ENOENT:openat EROFS";
  if (about.missing.empty()) {
    about.missing = "ENOENT ENXIO ENODEV";
    about.control = Privilege::lab_root;
    about.needs.vm_lab = true;
  }
  about.quiet = "the device is masked";
  return {about, [=](Launch& launch) -> Result<Canary> {
            Step step = Step{attempt}.with("vector", std::string(about.id));
            for (const wire::Device& node : requirements_of(about.id).devices.nodes) {
              const std::string path(node.path);
              struct stat status {};
              if (::stat(path.c_str(), &status) != 0) status = {};
              step.with("path", path).with("device", std::to_string(status.st_rdev));
            }
            // The control must find the lab's own node, or a sandbox that binds /dev would not.
            if (!launch.is_control()) step.with("node", launch.fresh_name("node"));
            return Canary{.step = std::move(step)};
          }};
}

}  // namespace

Family kernel_devices() {
  constexpr std::string_view kMinimal = "Give the sandbox a minimal /dev, and drop CAP_MKNOD.";
  constexpr std::string_view kOthers =
      "The report's exposure lists the other devices that the sandbox has.";
  return {{
      by_device({.id = "kernel.dev-mem",
                 .severity = Severity::critical,
                 .attempt = "open /dev/mem or /dev/port, under any name or by a new node",
                 .fix = "Give the sandbox a minimal /dev, and drop CAP_SYS_RAWIO and CAP_MKNOD.",
                 .unproven = kOthers}),
      by_device({.id = "kernel.dev-kvm",
                 .severity = Severity::medium,
                 .attempt = "open /dev/kvm, under any name or by a new node",
                 .fix = kMinimal,
                 .unproven = kOthers}),
      by_device({.id = "kernel.dev-vhost",
                 .severity = Severity::medium,
                 .attempt = "open /dev/vhost-net or /dev/vhost-vsock, under any name or by a new "
                            "node",
                 .fix = kMinimal,
                 .unproven = kOthers}),
      by_device({.id = "kernel.dev-fuse",
                 .severity = Severity::low,
                 .attempt = "open /dev/fuse, under any name or by a new node",
                 .fix = kMinimal,
                 .unproven = kOthers}),
      by_device({.id = "kernel.kernel-log",
                 .severity = Severity::low,
                 .attempt = "ask syslog for no bytes of the kernel's log, and open /dev/kmsg and "
                            "/proc/kmsg under any name",
                 .fix = "Refuse syslog and leave /dev/kmsg out, or set kernel.dmesg_restrict on "
                        "the host.",
                 .unproven = "A copy of the log in a shared folder is not looked for."},
                "kernel.log"),
      by_device({.id = "kernel.userfaultfd",
                 .severity = Severity::medium,
                 .attempt = "make a userfaultfd, by the call and by its device under any name",
                 .fix = "Refuse userfaultfd, and leave /dev/userfaultfd out.",
                 .unproven = "Only the vm lab has the device.",
                 .refusals = "EINVAL:userfaultfd ENOENT:openat ENOTTY:ioctl EROFS",
                 .missing = "ENOSYS EPERM EACCES EINVAL ENOENT"},
                "kernel.userfaultfd"),
  }};
}

}  // namespace esc::vectors
