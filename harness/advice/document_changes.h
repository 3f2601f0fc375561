// Candidates for a launcher whose settings are a document: an OCI config, or a Pod's manifest.
#pragma once

#include "harness/advice/recipes.h"

namespace esc::advice {

// None if the target names no such document.
std::vector<Candidate> document_candidates(const Json& recipe, const Context& context);

}  // namespace esc::advice
