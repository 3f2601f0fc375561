// From facts to rows: which calls, capabilities and settings each vector needs.
#pragma once

#include <vector>

#include "harness/policy/assertion.h"

namespace esc::policy {

// By id. A vector of which no fact speaks has none. `granted` are the target's capabilities.
std::vector<Finding> derive_findings(Facts facts, const Strings& granted);

// The capabilities that some vector needs.
Strings decisive_capabilities();

}  // namespace esc::policy
