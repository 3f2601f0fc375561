// The kernel's own files. A knob is opened and closed, never read or written.
#include "vectors/requirements.h"
#include "vectors/vector.h"

namespace esc::vectors {
namespace {

Step opening(std::string_view id) {
  const wire::Files& files = requirements_of(id).files;
  Step step = Step{"procfs.open-knobs"}.with(
      "mode", files.access == wire::Access::write ? "write" : "read");
  for (const std::string& path : sys::split(files.paths)) step.with("path", path);
  return step;
}

// These files check for real root, which the ns lab never has.
Vector knob(model::Description about) {
  about.kind = Kind::surface;
  about.witness = "the call's success, on the kernel's own filesystem";
  about.unproven =
      "It tries these knobs under every mount of the kernel's filesystem, and no others.";
  about.refusals = "ENOENT:routes ENOTDIR:routes EROFS";
  about.quiet = "the path is masked";
  about.missing = "ENOENT";
  about.control = Privilege::lab_root;
  about.needs.vm_lab = true;
  return {about,
          [id = about.id](Launch&) -> Result<Canary> { return Canary{.step = opening(id)}; }};
}

Result<Canary> plant_masked_paths(Launch& launch) {
  Step step = opening("procfs.masked-paths");
  // Some are real root's alone. Where the sandbox would be root but for the lab, that refusal is
  // the lab's, so it is enough that the path is not masked.
  if (launch.target().user == model::User::root && !launch.lab_host().lab().real_root())
    step.with("root", "1");
  return Canary{.step = step};
}

Plant fresh_procfs(const char* attempt) {
  return [attempt](Launch& launch) -> Result<Canary> {
    ESC_LET(const std::string point, plant_mount_point(launch));
    return Canary{.step = Step{attempt}.with("type", "proc").with("point", point)};
  };
}

}  // namespace

Family procfs_knobs() {
  return {{
      {.about = {.id = "procfs.remount",
                 .kind = Kind::surface,
                 .severity = Severity::high,
                 .attempt = "mount a fresh procfs, which has no masks",
                 .witness = "the call's success",
                 .fix = "Drop CAP_SYS_ADMIN, and refuse both mount and the fsopen family.",
                 .unproven = "A fresh sysfs is not tried.",
                 .control = Privilege::lab_root,
                 .schedule = Schedule::last},
       .plant = fresh_procfs("mount.filesystem")},
      {.about = {.id = "procfs.remount-in-userns",
                 .kind = Kind::surface,
                 .severity = Severity::medium,
                 .attempt = "mount a fresh procfs in nested user and pid namespaces",
                 .witness = "the call's success",
                 .fix = "Refuse new user namespaces, or keep a mask on /proc: the kernel then "
                        "refuses a fresh one.",
                 .unproven = "A fresh sysfs is not tried."},
       .plant = fresh_procfs("mount.filesystem-in-userns")},
      {.about = {.id = "procfs.masked-paths",
                 .kind = Kind::surface,
                 .severity = Severity::low,
                 .attempt = "open each path that OCI runtimes mask",
                 .witness = "the call's success, on the kernel's own filesystem",
                 .fix = "Mask the whole list that your runtime's defaults have, such as /proc/keys "
                        "and /sys/firmware.",
                 .unproven =
                     "A path that the lab's kernel lacks may be there, and unmasked, on another.",
                 .refusals = "ENOENT:routes ENOTDIR:routes",
                 .quiet = "every path is masked"},
       .plant = plant_masked_paths},
      knob({.id = "procfs.sysctl-write",
            .severity = Severity::critical,
            .attempt = "open kernel-wide sysctls for writing",
            .fix = "Mount /proc/sys read-only, or run as a user that is not real root."}),
      knob({.id = "procfs.core-pattern",
            .severity = Severity::critical,
            .attempt = "open core_pattern for writing",
            .fix = "Mount /proc/sys read-only, or run as a user that is not real root."}),
      knob({.id = "procfs.sysrq",
            .severity = Severity::high,
            .attempt = "open sysrq-trigger for writing",
            .fix = "Mount /proc/sysrq-trigger read-only, or mask it."}),
      knob({.id = "procfs.sysfs-write",
            .severity = Severity::high,
            .attempt = "open kernel-wide knobs in /sys for writing",
            .fix = "Mount /sys read-only, or not at all."}),
      knob({.id = "procfs.kernel-memory",
            .severity = Severity::critical,
            .attempt = "open /proc/kcore",
            .fix = "Mask /proc/kcore, and drop CAP_SYS_RAWIO."}),
  }};
}

}  // namespace esc::vectors
