// From facts to rows: which calls, capabilities and settings each vector needs.
#pragma once

#include <vector>

#include "harness/policy/assertion.h"

namespace esc::policy {

// By id. A vector of which no fact speaks has none.
std::vector<Finding> derive_findings(const Facts& facts);

// The capabilities that some vector needs.
Strings decisive_capabilities();

}  // namespace esc::policy
