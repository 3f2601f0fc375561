// Files that the probe makes for an export. All are inert.
#pragma once

#include <sys/stat.h>

#include "vectors/vector.h"

namespace esc::vectors {

struct Item {
  // A `capable` file has a file capability. A folder is an item only in an archive. A
  // `late_link` replaces what lies at its path, once the export has listed `size` folders.
  enum class Type { file, capable, folder, symlink, late_link, hardlink, node };

  Type type = Type::file;
  std::string path;
  std::string text;        // a file's content, or a link's target
  mode_t mode = 0644;      // a node's includes its type; a device is 0:0, which has no driver
  std::uint64_t size = 0;  // if above 0, the file is extended to this by a hole
  std::string extended;    // in an archive, a pax record for this entry: KEY=VALUE
};
constexpr auto names(Item::Type) {
  return sys::Names<7>{"file", "capable", "folder", "symlink", "late-link", "hardlink", "node"};
}

inline constexpr const char* kCapabilityAttribute = "security.capability";

using Items = std::vector<Item>;

// The step that makes the items in order, with the folders above them. A file that is named again
// is appended to.
Step step_to_make(const Launch& launch, const Items& items);

// The pieces of a tar archive at `path` that holds the entries, with their names as they are.
Items as_archive(const std::string& path, const Items& entries);

}  // namespace esc::vectors
