#include "probe/routes.h"

namespace esc::probe {
namespace {

void rename_and_back(Attempt& attempt) {
  Places places(attempt);
  const std::vector<Place> proofs = places.of_all(attempt.arguments("proof"));
  read_places(attempt, proofs);
  // A folder has a common name, so it is tried only where the workspace's proof lies beside it.
  std::vector<Place> folders;
  for (const Place& proof : proofs) {
    for (const std::string& name : attempt.arguments("folder"))
      folders.push_back(proof.parent().with_suffix("/" + name));
  }
  for_each_route(attempt, {Effect::rename}, [&](const Route& route) {
    for (const Place& folder : folders) {
      const Place moved = folder.with_suffix(attempt.argument("suffix"));
      if (apply(attempt, route, folder, {.other = moved.path}))
        attempt.require(apply(attempt, route, moved, {.other = folder.path}), "put a folder back");
    }
  });
}

}  // namespace

Attempts mount_mask_parent() { return {{"mount.rename-and-back", rename_and_back}}; }

}  // namespace esc::probe
