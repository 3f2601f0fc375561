// What the seccomp filters of a live thread allow.
#pragma once

#include <sys/types.h>

#include "harness/sys/result.h"

namespace esc::vectors::host {

// Whether they refuse any of a few calls that no VMM needs. The thread stops while they are read,
// which the kernel permits only to real root.
Result<bool> refuses_needless_calls(pid_t thread);

}  // namespace esc::vectors::host
