#include "harness/sys/folder.h"

#include "harness/sys/shortage.h"

namespace esc::sys {

namespace fs = std::filesystem;

std::vector<Path> entries_of(const Path& folder) {
  std::vector<Path> entries;
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
    entries.push_back(*at);
  }
  note_failure(error.value());
  return entries;
}

std::vector<Path> tree_of(const Path& folder) {
  std::vector<Path> entries = entries_of(folder);
  for (std::size_t next = 0; next < entries.size(); ++next) {
    std::error_code gone;
    if (!fs::is_directory(fs::symlink_status(entries[next], gone))) continue;
    const std::vector<Path> inner = entries_of(entries[next]);
    entries.insert(entries.end(), inner.begin(), inner.end());
  }
  return entries;
}

}  // namespace esc::sys
