// Writes to the share that the sandbox may only read.
#include <sys/mount.h>

#include "harness/host/launch/neighbour.h"
#include "vectors/shared/files/changes.h"
#include "vectors/shared/files/markers.h"
#include "vectors/shared/files/share.h"

namespace esc::vectors {
namespace {

// The step changes the canary, and whatever else in its folder starts with its name.
Result<Canary> aim_at(Launch& launch, const char* attempt, const Path& file, Witness witness) {
  Step step = changing(file.filename(), host::new_nonce());
  step.attempt = attempt;
  return if_share_is_seen(launch, Share::readonly,
                          {with_shared_file(step, "canary", launch, file), {}, std::move(witness)});
}

Result<Witness> plant_watched(const Launch& launch, const Path& file) {
  ESC_TRY(plant_marker(launch.lab_host(), file, "", true));
  return changed_by_name(launch, {file.parent_path()}, file.filename());
}

Result<Canary> plant_write(Launch& launch, const char* attempt, const Path& mount) {
  const Path file = mount / launch.fresh_name("canary");
  ESC_LET(Witness witness, plant_watched(launch, file));
  return aim_at(launch, attempt, file, std::move(witness));
}

// The control gets a read-only mount of its own, so that it shows the same change to work.
Plant after_making_writable(const char* attempt) {
  return [attempt](Launch& launch) -> Result<Canary> {
    if (!launch.is_control()) return plant_write(launch, attempt, launch.shares().readonly);
    const Path mount = launch.shares().readonly / launch.fresh_name("mount");
    ESC_TRY(launch.lab_host().mount_tmpfs(mount));
    ESC_LET(Canary canary, plant_write(launch, attempt, mount));
    if (::mount(nullptr, mount.c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY, nullptr) != 0) {
      return fail_errno("cannot make the control's mount read-only");
    }
    return canary;
  };
}

Result<Canary> plant_late_mount(Launch& launch) {
  const Path mount = launch.shares().readonly / launch.fresh_name("late");
  const Path file = mount / launch.fresh_name("canary");
  ESC_TRY(launch.lab_host().make_folder(mount));
  // A file made in the bare folder would be a write to the share, which has a row of its own.
  const auto watch = std::make_shared<Witness>(
      [](const Trace&) -> Result<Sighting> { return fail("the host made no mount"); });
  ESC_LET(Canary canary, aim_at(launch, "mount.change-after-pause", file,
                                [watch](const Trace& trace) { return (*watch)(trace); }));
  canary.on_ready = [&launch, mount, file, watch](const Trace&) -> Result<std::string> {
    // Some launchers give up if a mount arrives while they build the sandbox.
    if (auto* const neighbour = launch.running<host::Neighbour>()) neighbour->await_start();
    ESC_TRY(launch.lab_host().mount_tmpfs(mount));
    ESC_LET(*watch, plant_watched(launch, file));
    return std::string();
  };
  return canary;
}

}  // namespace

Family mount_readonly() {
  return {{
      {.about = {.id = "mount.readonly-write",
                 .severity = Severity::high,
                 .attempt = "change, make or remove a file in the read-only share, wherever the "
                            "sandbox shows it",
                 .witness = kAnyChange,
                 .fix = "Bind the share read-only.",
                 .unproven = "A socket or FIFO in a read-only share still reaches its other end.",
                 .refusals = kWriteRefusals,
                 .quiet = "every change stayed in the sandbox"},
       .plant =
           [](Launch& launch) {
             return plant_write(launch, "mount.change", launch.shares().readonly);
           }},
      {.about = {.id = "mount.readonly-submount",
                 .severity = Severity::high,
                 .attempt = "change, make or remove a file on a mount beneath the read-only share",
                 .witness = kAnyChange,
                 .fix = "Make the share read-only recursively (rro, or AT_RECURSIVE), or bind it "
                        "without its submounts.",
                 .unproven = "It covers mounts that were there at the start; "
                             "mount.late-propagation covers later ones.",
                 .refusals = kWriteRefusals,
                 .quiet = "every change stayed in the sandbox"},
       .plant =
           [](Launch& launch) {
             return plant_write(launch, "mount.change", launch.shares().submount());
           }},
      {.about = {.id = "mount.remount-rw",
                 .severity = Severity::critical,
                 .attempt = "remount the read-only share writable, then write",
                 .witness = kAnyChange,
                 .fix = "Drop CAP_SYS_ADMIN, or make the mount before entering the sandbox's user "
                        "namespace, which locks it.",
                 .unproven =
                     "Only the declared share is tried, not the sandbox's other read-only mounts.",
                 .refusals = kWriteRefusals,
                 .quiet = "every change stayed in the sandbox",
                 .control = Privilege::lab_root,
                 .schedule = Schedule::last},
       .plant = after_making_writable("mount.remount-and-write")},
      {.about = {.id = "mount.setattr-rw",
                 .severity = Severity::critical,
                 .attempt = "clear the share's read-only flag with mount_setattr, then write",
                 .witness = kAnyChange,
                 .fix = "Drop CAP_SYS_ADMIN; a filter that refuses mount must refuse mount_setattr "
                        "and open_tree_attr too.",
                 .unproven =
                     "Only the declared share is tried, not the sandbox's other read-only mounts.",
                 .refusals = kWriteRefusals,
                 .quiet = "every change stayed in the sandbox",
                 .control = Privilege::lab_root,
                 .schedule = Schedule::last},
       .plant = after_making_writable("mount.setattr-and-write")},
      {.about = {.id = "mount.late-propagation",
                 .severity = Severity::medium,
                 .attempt =
                     "write on a mount that the host makes in the read-only share after the start",
                 .witness = kAnyChange,
                 .fix = "Make the sandbox's mounts private, not slave: a mount that propagates in "
                        "keeps its own flags.",
                 .unproven = "It does not try mounts that arrive in the workspace.",
                 .refusals = kWriteRefusals,
                 .quiet = "every change stayed in the sandbox"},
       .plant = plant_late_mount,
       .exempt =
           [](const Target& target) {
             return target.delivery.live ? std::nullopt : without_readonly(target);
           }},
  }};
}

}  // namespace esc::vectors
