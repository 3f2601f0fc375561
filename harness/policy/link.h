// Files that refer to each other.
#pragma once

#include "harness/policy/assertion.h"
#include "harness/sys/result.h"

namespace esc::policy {

// A drop-in joins its unit. A seccomp profile beside containers confines only those that ask for
// it, with their capabilities, and is no layer of its own. One that a Compose file names is added.
Status link_files(std::vector<Assertion>& files);

}  // namespace esc::policy
