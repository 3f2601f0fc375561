// A kernel's .config: which facilities exist at all for what runs on that kernel.
#pragma once

#include "harness/policy/assertion.h"
#include "harness/sys/result.h"

namespace esc::policy {

// Reads the assertion's text.
Status read_kernel_config(Assertion& into);

}  // namespace esc::policy
