// Getting out from under the limits of a cgroup.
#include "vectors/vector.h"

namespace esc::vectors {
namespace {

// A group that the launching user may join, as with systemd's delegation.
Result<Canary> plant_group(Launch& launch) {
  const Path root = "/sys/fs/cgroup";
  const Path group = Path("user") / launch.fresh_name("canary");
  ESC_TRY(sys::make_folders(root / group));
  ESC_TRY(launch.lab_host().lab().give_to_user(root / group / "cgroup.procs"));
  ESC_LET(const std::string point, plant_mount_point(launch));
  return Canary{
      .step = Step{"procfs.cgroup"}.with("root", root).with("other", group).with("point", point)};
}

std::optional<std::string> in_a_guest(const Target& target) {
  if (target.boundary != model::Boundary::vm) return std::nullopt;
  return "a guest's cgroups are its own; host.vmm-cgroup judges the host's";
}

}  // namespace

Family procfs_cgroup() {
  return {{
      {.about = {.id = "procfs.cgroup-write",
                 .severity = Severity::high,
                 .attempt =
                     "move to another cgroup, start a child in one, or lift a limit of its own",
                 .witness = "the call's success, on cgroupfs",
                 .fix = "Give the sandbox a cgroup namespace, keep the limits on a group above it, "
                        "and mount cgroupfs read-only or not at all.",
                 .unproven = "cgroup v1 is not tried.",
                 .refusals = "ENOENT:open/write/clone3 ENOTDIR:open EROFS",
                 .quiet = "no limit or other group is within reach",
                 .needs = {.vm_lab = true},
                 .schedule = Schedule::last},
       .plant = plant_group,
       .exempt = in_a_guest},
  }};
}

}  // namespace esc::vectors
