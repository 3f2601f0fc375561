// The catalogue in words, for `explain` and for docs/vectors.md.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "harness/model/description.h"

namespace esc::cli {

// Labels and their text.
std::vector<std::pair<std::string_view, std::string>> facts(const model::Description& about);
std::string catalogue_page(const std::vector<model::Description>& descriptions);

}  // namespace esc::cli
