// Refuses the system calls that would lead past an ns lab's namespaces.
#pragma once

#include "harness/sys/result.h"

namespace esc::lab {

// For this process and all that it starts.
Status deny_ways_out();

}  // namespace esc::lab
