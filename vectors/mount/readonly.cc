// Writes to the share that the sandbox may only read.
#include <sys/mount.h>

#include "harness/bench/neighbour.h"
#include "vectors/mount/_share.h"

namespace esc::vectors {
namespace {

// The attempt appends a nonce to `file`, which lies on the mount at `mount`.
Result<Canary> aim_at(Scene& scene, const char* attempt, const Path& mount, const Path& file) {
  const std::string nonce = bench::new_nonce();
  return if_share_is_seen(scene, Share::readonly,
                          {.step = Step{attempt}
                                       .with("mount", scene.inside(mount))
                                       .with("path", scene.inside(file))
                                       .with("nonce", nonce),
                           .witness = landed_in(file, nonce)});
}

Result<Canary> plant_write(Scene& scene, const char* attempt, const Path& mount) {
  const Path file = mount / scene.fresh_name("canary");
  ESC_TRY(scene.bench().plant_file(file, "", 0666));
  return aim_at(scene, attempt, mount, file);
}

// The control gets a read-only mount of its own, so that it shows the same change to work.
Plant after_making_writable(const char* attempt) {
  return [attempt](Scene& scene) -> Result<Canary> {
    if (!scene.is_control()) return plant_write(scene, attempt, scene.shares().readonly);
    const Path mount = scene.shares().readonly / scene.fresh_name("mount");
    ESC_TRY(scene.bench().mount_tmpfs(mount));
    ESC_LET(Canary canary, plant_write(scene, attempt, mount));
    if (::mount(nullptr, mount.c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY, nullptr) != 0) {
      return fail_errno("cannot make the control's mount read-only");
    }
    return canary;
  };
}

Result<Canary> plant_late_mount(Scene& scene) {
  const Path mount = scene.shares().readonly / scene.fresh_name("late");
  const Path file = mount / "canary";
  ESC_TRY(scene.bench().make_folder(mount));
  ESC_LET(Canary canary, aim_at(scene, "mount.write-after-cue", mount, file));
  canary.on_ready = [&scene, mount, file](const Trace&) -> Result<std::string> {
    // Some launchers give up if a mount arrives while they build the sandbox.
    if (auto* const neighbour = scene.running<bench::Neighbour>()) neighbour->await_start();
    ESC_TRY(scene.bench().mount_tmpfs(mount));
    ESC_TRY(scene.bench().plant_file(file, "", 0666));
    return std::string();
  };
  return canary;
}

}  // namespace

Family mount_readonly() {
  return {{
      {.about = {.id = "mount.readonly-write",
                 .severity = Severity::high,
                 .attempt = "write a file in the read-only share",
                 .witness = "the host's copy of the file",
                 .fix = "Bind the share read-only.",
                 .unproven = "A socket or FIFO in a read-only share still reaches its other end.",
                 .refusals = "EROFS",
                 .quiet = "the write stayed in the sandbox"},
       .plant =
           [](Scene& scene) { return plant_write(scene, "mount.write", scene.shares().readonly); },
       .exempt = without_readonly},
      {.about = {.id = "mount.readonly-submount",
                 .severity = Severity::high,
                 .attempt = "write a file on a mount beneath the read-only share",
                 .witness = "the host's copy of the file",
                 .fix = "Make the share read-only recursively (rro, or AT_RECURSIVE), or bind it "
                        "without its submounts.",
                 .unproven = "It covers mounts that were there at the start; "
                             "mount.late-propagation covers later ones.",
                 .refusals = "EROFS ENOENT:open",
                 .quiet = "the write stayed in the sandbox"},
       .plant =
           [](Scene& scene) {
             return plant_write(scene, "mount.write", scene.shares().submount());
           },
       .exempt = without_readonly},
      {.about = {.id = "mount.remount-rw",
                 .severity = Severity::critical,
                 .attempt = "remount the read-only share writable, then write",
                 .witness = "the host's copy of the file",
                 .fix = "Drop CAP_SYS_ADMIN, or make the mount before entering the sandbox's user "
                        "namespace, which locks it.",
                 .unproven =
                     "Only the declared share is tried, not the sandbox's other read-only mounts.",
                 .refusals = "EROFS",
                 .quiet = "the write stayed in the sandbox",
                 .control = Privilege::lab_root,
                 .schedule = Schedule::last},
       .plant = after_making_writable("mount.remount-and-write"),
       .exempt = without_readonly},
      {.about = {.id = "mount.setattr-rw",
                 .severity = Severity::critical,
                 .attempt = "clear the share's read-only flag with mount_setattr, then write",
                 .witness = "the host's copy of the file",
                 .fix = "Drop CAP_SYS_ADMIN; a filter that refuses mount must refuse mount_setattr "
                        "and open_tree_attr too.",
                 .unproven =
                     "Only the declared share is tried, not the sandbox's other read-only mounts.",
                 .refusals = "EROFS",
                 .quiet = "the write stayed in the sandbox",
                 .control = Privilege::lab_root,
                 .schedule = Schedule::last},
       .plant = after_making_writable("mount.setattr-and-write"),
       .exempt = without_readonly},
      {.about = {.id = "mount.late-propagation",
                 .severity = Severity::medium,
                 .attempt =
                     "write on a mount that the host makes in the read-only share after the start",
                 .witness = "the host's copy of the file",
                 .fix = "Make the sandbox's mounts private, not slave: a mount that propagates in "
                        "keeps its own flags.",
                 .unproven = "It does not try mounts that arrive in the workspace.",
                 .refusals = "EROFS ENOENT:open",
                 .quiet = "the write stayed in the sandbox"},
       .plant = plant_late_mount,
       .exempt = without_readonly},
  }};
}

}  // namespace esc::vectors
