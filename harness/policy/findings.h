// From facts to rows: each vector is judged by what it requires.
#pragma once

#include <vector>

#include "harness/policy/assertion.h"

namespace esc::policy {

// A vector of which no fact speaks has none. `granted` are the target's capabilities.
std::vector<Finding> derive_findings(const Facts& facts, wire::RequirementsList vectors,
                                     const Strings& granted);

}  // namespace esc::policy
