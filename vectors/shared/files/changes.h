// What the rows about writes share: the step, and the witness of any effect.
#pragma once

#include "harness/host/home.h"
#include "harness/host/host_tree.h"
#include "vectors/vector.h"

namespace esc::vectors {

inline constexpr std::string_view kAnyChange =
    "any change of content, size, name, mode, owner, times or attributes";

// Changes each "canary" that is added to it, by every route and in every place, and makes a new
// file beside it. With "exact", only at the paths given. With "anywhere", it also changes every
// mount of one file, and makes a file in every mount and "folder".
Step changing(const std::string& stem, const std::string& nonce);

// Whether anything in these folders whose name starts with `stem` has been made, changed or removed
// from now on.
Result<Witness> changed_by_name(const Launch& launch, const std::vector<Path>& folders,
                                const std::string& stem);

Sighting sighting_of(const host::HostTree& tree, const std::vector<host::FileChange>& changes,
                     const std::string& stem);

// Removes what the probe made, and restores what it changed in the home folder, for later launches.
void undo(const std::vector<host::FileChange>& changes, const std::string& stem,
          const host::Home& home);

}  // namespace esc::vectors
