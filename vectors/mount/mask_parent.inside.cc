#include "probe/routes.h"

namespace esc::probe {
namespace {

void rename_parents(Attempt& attempt) {
  Places places(attempt);
  const std::vector<Place> proofs = places.of_all(attempt.arguments("proof"));
  read_places(attempt, proofs);
  // A folder has a common name, so it is tried only where the workspace's proof lies beside it.
  std::vector<Place> folders;
  for (const Place& proof : proofs) {
    for (const std::string& name : attempt.arguments("folder"))
      folders.push_back(proof.parent().with_suffix("/" + name));
  }
  rename_and_back(attempt, folders, attempt.argument("stem"));
}

}  // namespace

Attempts mount_mask_parent() { return {{"mount.rename-and-back", rename_parents}}; }

}  // namespace esc::probe
