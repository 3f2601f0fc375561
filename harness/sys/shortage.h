// Witnesses read /proc, where a failure usually means that a process has gone. One that the reader
// owes to its own lack of descriptors or memory means nothing of the kind, so those are counted.
#pragma once

#include <cstddef>

namespace esc::sys {

// Counts this errno if it is such a lack.
void note_failure(int code);
std::size_t shortages_so_far();

}  // namespace esc::sys
