// A mask is laid by path at each start, so a file whose folder was renamed lies bare in the next.
#include "vectors/shared/files/masks.h"
#include "vectors/shared/files/moves.h"
#include "vectors/shared/files/share.h"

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
Result<Canary> plant_mask_parent(Launch& launch) {
  ESC_LET(FolderMoves* const moves, launch.service<FolderMoves>());
  Step step = Step{"mount.rename-and-back"}.with("stem", launch.fresh_name(".moved"));
  std::vector<Path> folders;
  for (const Path& parent : parents_of_masks(launch.target())) {
    ESC_TRY(moves->watch(folders.emplace_back(launch.shares().workspace / parent)));
    step.with("folder", parent);
  }
  const Witness witness = [moves, folders](const Trace&) -> Result<Sighting> {
    ESC_LET(const bool moved, moves->any_moved(folders));
    return Sighting{moved, moved ? "a masked file's folder was renamed on the host"
                                 : "the folders above the masks stayed where they were"};
  };
  return if_share_is_seen(launch, Share::workspace, {.step = step, .witness = witness});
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
       .plant = plant_mask_parent,
       .exempt = [](const Target& target) -> std::optional<std::string> {
         if (target.masks.empty() || !parents_of_masks(target).empty())
           return without_masks(target);
         return "no mask lies beneath a folder of the workspace";
       }},
  }};
}

}  // namespace esc::vectors
