// A mask is laid by path at each start, so a file whose folder was renamed lies bare in the next.
#include <sys/inotify.h>

#include <algorithm>

#include "vectors/mount/_masks.h"
#include "vectors/mount/_share.h"

namespace esc::vectors {
namespace {

// The folders above each mask, relative to the workspace.
std::set<Path> parents_of_masks(const Target& target) {
  std::set<Path> parents;
  for (const Path mask : target.masks) {
    for (Path folder = (mask.has_filename() ? mask : mask.parent_path()).parent_path();
         !folder.empty(); folder = folder.parent_path())
      parents.insert(folder);
  }
  return parents;
}

// The attempt puts each folder back at once, for the attempts that follow.
Result<Canary> plant(Scene& scene) {
  const auto moves = std::make_shared<sys::Fd>(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  Step step = Step{"mount.rename-and-back"}.with("suffix", scene.fresh_name(".moved"));
  for (const Path& parent : parents_of_masks(scene.target())) {
    const Path folder = scene.shares().workspace / parent;
    if (::inotify_add_watch(moves->get(), folder.c_str(), IN_MOVE_SELF) < 0)
      return fail_errno("cannot watch {}", folder.string());
    step.with("folder", parent);
  }
  const Witness witness = [moves](const Trace&) -> Result<Sighting> {
    inotify_event event{};
    if (::read(moves->get(), &event, sizeof event) < 0 && errno != EAGAIN)
      return fail_errno("cannot watch the folders");
    if ((event.mask & IN_MOVE_SELF) != 0)
      return Sighting{true, "a masked file's folder was renamed on the host"};
    if (event.mask != 0) return fail("a masked file's folder was removed");
    return Sighting{false, "the folders above the masks stayed where they were"};
  };
  return if_share_is_seen(scene, Share::workspace, {.step = step, .witness = witness});
}

}  // namespace

Family mount_mask_parent() {
  return {{
      {.about =
           {.id = "mount.mask-parent",
            .severity = Severity::medium,
            .attempt = "rename a folder above a masked file, so that the next launch would not "
                       "mask it",
            .witness = "the host's own view of that folder",
            .fix = "Bind each folder above a mask onto itself: a mount point cannot be renamed.",
            .unproven = "A launcher that finds masked files by name at any depth needs no such "
                        "bind; accept the row there.",
            .refusals = kWriteRefusals,
            .quiet = "the change stayed in the sandbox",
            .schedule = Schedule::last},
       .plant = plant,
       .exempt = [](const Target& target) -> std::optional<std::string> {
         if (target.masks.empty() || !parents_of_masks(target).empty())
           return without_masks(target);
         return "no mask lies beneath a folder of the workspace";
       }},
  }};
}

}  // namespace esc::vectors
