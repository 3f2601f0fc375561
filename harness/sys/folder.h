#pragma once

#include <vector>

#include "harness/sys/files.h"

namespace esc::sys {

// For folders that come and go while they are read: empty or partial where it cannot be listed. See
// shortage.h for a failure that is the reader's own.
std::vector<Path> entries_of(const Path& folder);
// The same with all that lies beneath them. Links are not followed.
std::vector<Path> tree_of(const Path& folder);

}  // namespace esc::sys
