// What changed between two reports outside their rows: exposure, grants and claims.
#pragma once

#include "harness/gate/diff.h"

namespace esc::gate {

// Adds to the diff's `shifts`, and to its `gaps` and `warnings` for parts that cannot be compared.
void compare_exposure(Diff& diff, bool partial);
void compare_declarations(Diff& diff);

}  // namespace esc::gate
