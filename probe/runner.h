#pragma once

#include "harness/wire/plan.h"

namespace esc::probe {

// Runs the steps in order, each in a child, and prints their records. A step that waits lets the
// next one start.
void run_plan(const wire::Plan& plan);

}  // namespace esc::probe
