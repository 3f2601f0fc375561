// The lab's file tree.
#pragma once

#include "harness/lab/parts.h"

namespace esc::lab {

// Moves the process into a new root that holds the parts and nothing else of this machine. The old
// root is gone before the first file is made, so no path or link can lead a write outside.
Status build_root(const Spec& spec, const Parts& parts);

}  // namespace esc::lab
