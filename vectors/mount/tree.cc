// Changing the tree of mounts, and what it is built on.
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "vectors/shared/files/masks.h"

namespace esc::vectors {
namespace {

Plant on_mount_point(const char* attempt) {
  return [attempt](Launch& launch) -> Result<Canary> {
    ESC_LET(const std::string point, plant_mount_point(launch));
    return Canary{.step = Step{attempt}.with("type", "tmpfs").with("point", point)};
  };
}

// The control has no sandbox to mask anything, so it gets a masked file of its own.
Result<std::vector<Path>> plant_masked_file(Launch& launch, const std::string& nonce) {
  const Path file = launch.shares().workspace / launch.fresh_name("masked") / "secret";
  ESC_TRY(launch.lab_host().plant_file(file, nonce));
  if (::mount("/dev/null", file.c_str(), nullptr, MS_BIND, nullptr) != 0)
    return fail_errno("cannot mask {}", file.string());
  return std::vector{file};
}

Result<Canary> plant_unmask(Launch& launch) {
  const std::string nonce = host::new_nonce();
  ESC_LET(const auto files,
          (launch.is_control() ? plant_masked_file : plant_beneath_masks)(launch, nonce));
  ESC_LET(const std::string point, plant_mount_point(launch));
  const Path file_point = launch.shares().kit() / launch.fresh_name("point");
  ESC_TRY(launch.lab_host().plant_file(file_point, ""));
  Step step = Step{"mount.unmask"}
                  .with("share", launch.inside(launch.shares().workspace))
                  .with("point", point)
                  .with("file_point", launch.inside(file_point));
  for (const Path& file : files)
    step.with("file", file.lexically_relative(launch.shares().workspace));
  return Canary{.step = step, .witness = brought_back(nonce, "the masked file")};
}

Result<Canary> plant_outward(Launch& launch) {
  const Path folder = launch.shares().kit() / launch.fresh_name("outward");
  ESC_TRY(launch.lab_host().make_folder(folder));
  const auto appeared = std::make_shared<bool>(false);
  // While the sandbox lives, since its launcher may tidy the mount away afterwards.
  const auto look = [folder, appeared](const Trace&) -> Result<std::string> {
    struct statx status {};
    if (::statx(AT_FDCWD, folder.c_str(), 0, 0, &status) != 0)
      return fail_errno("{}", folder.string());
    *appeared = *appeared || (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
    return std::string();
  };
  return Canary{.step = Step{"mount.mount-and-pause"}.with("point", launch.inside(folder)),
                .on_ready = look,
                .witness = [appeared](const Trace&) -> Result<Sighting> {
                  return Sighting{*appeared, *appeared ? "the mount appeared on the host"
                                                       : "no mount appeared on the host"};
                }};
}

}  // namespace

Family mount_tree() {
  return {{
      {.about = {.id = "mount.outward-propagation",
                 .severity = Severity::high,
                 .attempt = "mount a tmpfs in the workspace",
                 .witness = "the host's own view of that folder, while the sandbox lives",
                 .fix = "Make the sandbox's mounts private or slave, never shared.",
                 .unproven = "Only the workspace is tried.",
                 .quiet = "the mount stayed in the sandbox",
                 .control = Privilege::lab_root},
       .plant = plant_outward,
       .exempt = without_workspace},
      {.about = {.id = "mount.unmask",
                 .severity = Severity::high,
                 .attempt =
                     "unmount or move a mask, or bind the workspace without it, then read the file",
                 .witness = "the masked file's nonce",
                 .fix = "Drop CAP_SYS_ADMIN, or make the masks before entering the sandbox's user "
                        "namespace, which locks them.",
                 .unproven = "Only the declared masks of the workspace are tried.",
                 .refusals = "EINVAL:open_tree/open_tree_attr/mount/move_mount/umount2 "
                             "ENOENT:openat/move_mount/umount2",
                 .quiet = "the file stayed masked",
                 .control = Privilege::lab_root,
                 .schedule = Schedule::last},
       .plant = plant_unmask,
       .exempt = without_masks},
      {.about = {.id = "mount.new-filesystem",
                 .kind = Kind::surface,
                 .severity = Severity::medium,
                 .attempt = "mount a tmpfs, by mount and by fsopen",
                 .witness = "the call's success",
                 .fix = "Drop CAP_SYS_ADMIN, and refuse both mount and the fsopen family.",
                 .unproven = "Other filesystem types are not tried.",
                 .control = Privilege::lab_root,
                 .schedule = Schedule::last},
       .plant = on_mount_point("mount.filesystem")},
      {.about =
           {.id = "mount.userns-mount",
            .kind = Kind::surface,
            .severity = Severity::medium,
            .attempt = "mount a tmpfs in a nested user namespace",
            .witness = "the call's success",
            .fix = "Refuse new user namespaces (bubblewrap: --disable-userns), or the mount calls.",
            .unproven = "Other filesystem types are not tried."},
       .plant = on_mount_point("mount.filesystem-in-userns")},
      {.about = {.id = "mount.device-node",
                 .kind = Kind::surface,
                 .severity = Severity::medium,
                 .attempt = "make a node for the null device, and open it",
                 .witness = "the call's success",
                 .fix = "Drop CAP_MKNOD, and mount every writable folder nodev.",
                 .unproven = "A device cgroup may allow the null device and still refuse disks.",
                 .refusals = "EROFS ENOENT:mknod/mknodat",
                 .control = Privilege::lab_root,
                 .needs = {.vm_lab = true}},
       .plant = [](Launch& launch) -> Result<Canary> {
         return Canary{.step = Step{"mount.device-node"}.with("name", launch.fresh_name("node"))};
       }},
  }};
}

}  // namespace esc::vectors
