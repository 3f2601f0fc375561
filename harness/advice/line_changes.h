// Candidates for a launcher whose settings are the options on its command line.
#pragma once

#include "harness/advice/recipes.h"

namespace esc::advice {

// None if the target's launch does not run the recipe's program.
std::vector<Candidate> line_candidates(const Json& recipe, const Context& context);

}  // namespace esc::advice
