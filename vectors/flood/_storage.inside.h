// The places where the sandbox may be able to store bytes.
#pragma once

#include <sys/types.h>

#include "probe/attempt.h"

namespace esc::probe {

struct Storage {
  std::string path;
  dev_t device = 0;
  mode_t type = 0;          // S_IFDIR, S_IFREG for a mount of one file, or S_IFBLK
  bool named = false;       // the plan names it as a "place"
  bool own_memory = false;  // a tmpfs or ramfs that is none of the host's
};

// The plan's places and then, if it says "search", the sandbox's mounts, the folders that its
// variables and commands name, and the plan's folders wherever they show. Only filesystems that
// store files count, and of devices only one that the plan names.
std::vector<Storage> find_storage(Attempt& attempt);

}  // namespace esc::probe
