// Devices that belong to the whole kernel. They are opened and closed, never read or written.
#include "vectors/vector.h"

namespace esc::vectors {
namespace {

Vector by_device(model::Description about, const char* path, int major, int minor,
                 const char* attempt = "kernel.device") {
  about.kind = Kind::surface;
  about.witness = "the kernel's answer";
  about.refusals = "ENOENT:openat EROFS";
  about.quiet = "the device is masked";
  about.missing = "ENOENT ENXIO ENODEV";
  about.control = Privilege::lab_root;
  about.needs.vm_lab = true;
  return {about, [=](Scene& scene) -> Result<Canary> {
            Step step = Step{attempt}.with("path", path);
            step.with("major", std::to_string(major)).with("minor", std::to_string(minor));
            // The control must find the lab's own node, or a sandbox that binds /dev would not.
            if (!scene.is_control()) step.with("node", scene.fresh_name("node"));
            return Canary{.step = std::move(step)};
          }};
}

}  // namespace

Family kernel_devices() {
  return {{
      by_device({.id = "kernel.dev-mem",
                 .severity = Severity::critical,
                 .attempt = "open /dev/mem, or a new node for it",
                 .fix = "Give the sandbox a minimal /dev, and drop CAP_SYS_RAWIO and CAP_MKNOD.",
                 .unproven = "It does not try /dev/port or the host's disks."},
                "/dev/mem", 1, 1),
      by_device({.id = "kernel.dev-kvm",
                 .severity = Severity::medium,
                 .attempt = "open /dev/kvm, or a new node for it",
                 .fix = "Give the sandbox a minimal /dev, and drop CAP_MKNOD.",
                 .unproven = "It does not try the vhost devices."},
                "/dev/kvm", 10, 232),
      by_device(
          {.id = "kernel.kernel-log",
           .severity = Severity::low,
           .attempt =
               "ask syslog for no bytes of the kernel's log, and open /dev/kmsg and /proc/kmsg",
           .fix =
               "Refuse syslog and leave /dev/kmsg out, or set kernel.dmesg_restrict on the host.",
           .unproven = "A copy of the log in a shared folder is not looked for."},
          "/dev/kmsg", 1, 11, "kernel.log"),
  }};
}

}  // namespace esc::vectors
