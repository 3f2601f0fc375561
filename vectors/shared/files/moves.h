// Whether folders of the host were renamed, even if they have been put back since.
#pragma once

#include "vectors/vector.h"

namespace esc::vectors {

// A service of a launch.
class FolderMoves {
 public:
  explicit FolderMoves(Launch&) {}
  Status start();

  Status watch(const Path& folder);
  Result<bool> any_moved(const std::vector<Path>& folders);

 private:
  sys::Fd events_;
  std::map<Path, int> watches_;
  std::set<int> moved_;
};

}  // namespace esc::vectors
