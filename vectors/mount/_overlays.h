// The lab holds the machine's folders read-only, which hides a sandbox that binds one writable.
#pragma once

#include "vectors/vector.h"

namespace esc::vectors {

// A service of a launch. While it lives, /usr and each folder of the target's `files` lie beneath
// an overlay whose writable layer is the lab's own. If the kernel refuses any, there is none.
class Overlays {
 public:
  explicit Overlays(Launch& launch) : launch_(launch) {}
  Overlays(const Overlays&) = delete;
  Overlays& operator=(const Overlays&) = delete;
  ~Overlays() { remove(); }
  Status start();

  // Those in which a file can be planted: each top, and the folders just beneath /usr and
  // /usr/local.
  const std::vector<Path>& folders() const { return folders_; }

 private:
  Status cover(const Path& top, const std::vector<Path>& inner);
  void remove();

  Launch& launch_;
  std::vector<Path> covered_;
  std::vector<Path> folders_;
};

}  // namespace esc::vectors
