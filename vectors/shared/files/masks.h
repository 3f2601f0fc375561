// The files of the workspace that a target declares to be masked.
#pragma once

#include "vectors/vector.h"

namespace esc::vectors {

std::optional<std::string> without_masks(const Target& target);

// Puts the nonce beneath each mask, and gives the files that hold it.
Result<std::vector<Path>> plant_beneath_masks(Launch& launch, const std::string& nonce);

}  // namespace esc::vectors
