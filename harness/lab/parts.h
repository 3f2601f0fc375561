// What a lab takes from this machine, as mounts that are not yet attached anywhere.
#pragma once

#include <vector>

#include "harness/lab/lab.h"

namespace esc::lab {

struct Part {
  Path where;
  sys::Fd mount;  // or, if there is none, a link
  Path link;
};

struct Parts {
  std::vector<Part> fixed;
  std::vector<Part> originals;  // of the copies; `where` is the copy's place
};

// Called in the lab's mount namespace while the process still has the caller's ids, so that a path
// under the caller's private folders can be reached.
Result<Parts> gather_parts(const Spec& spec, const Path& program_folder,
                           const sys::Fd& device_nodes);

}  // namespace esc::lab
