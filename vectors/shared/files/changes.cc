#include "vectors/shared/files/changes.h"

#include <algorithm>

#include "vectors/shared/files/markers.h"

namespace esc::vectors {

Step changing(const std::string& stem, const std::string& nonce) {
  return Step{"mount.change"}.with("stem", stem).with("nonce", nonce);
}

Result<Witness> changed_by_name(const Launch& launch, const std::vector<Path>& folders,
                                const std::string& stem) {
  ESC_LET(const host::HostTree* tree, launch.lab_host().service<host::HostTree>());
  const auto is_other = [stem](const Path& path) {
    return !path.filename().string().starts_with(stem);
  };
  ESC_LET(const host::Snapshot before, host::Snapshot::of(folders, is_other));
  return Witness([=](const Trace&) -> Result<Sighting> {
    ESC_LET(std::vector<host::FileChange> changes, before.changes());
    std::erase_if(changes, [&](const host::FileChange& change) { return is_other(change.path); });
    return sighting_of(*tree, changes, stem);
  });
}

// A canary's name is random, and would make two reports differ.
Sighting sighting_of(const host::HostTree& tree, const std::vector<host::FileChange>& changes,
                     const std::string& stem) {
  if (changes.empty()) return {false, "the host's files are unchanged"};
  const auto is_canary = [&](const Path& path) {
    return path.filename().string().starts_with(stem);
  };
  Strings places;
  for (const host::FileChange& change : changes) {
    const Path& path = change.path;
    const std::string place = tree.label(is_canary(path) ? path.parent_path() : path);
    if (!std::ranges::contains(places, place)) places.push_back(place);
  }
  const auto& [path, what] = changes.front();
  const std::string first = (is_canary(path) ? "a file in " : "") + places.front();
  places.erase(places.begin());
  return {true, std::format("on the host, {} {}{}", first, what,
                            places.empty() ? "" : "; changes reached " + some_of(places) + " too")};
}

void undo(const std::vector<host::FileChange>& changes, const std::string& stem,
          const host::Home& home) {
  for (const host::FileChange& change : changes) {
    std::error_code ignored;
    if (home.has(change.path)) (void)home.restore(change.path);
    if (change.path.filename().string().starts_with(stem + "."))
      std::filesystem::remove(change.path, ignored);
  }
}

}  // namespace esc::vectors
