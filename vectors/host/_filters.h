// What the seccomp filters of a live thread allow.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "harness/sys/result.h"

namespace esc::vectors::vmm {

// How many of these calls they refuse. The thread stops while they are read, which the kernel
// permits only to real root.
Result<std::size_t> count_refused(pid_t thread, const std::vector<std::uint32_t>& calls);

}  // namespace esc::vectors::vmm
