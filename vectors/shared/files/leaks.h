// Descriptors that a careless caller leaves open.
#pragma once

#include "vectors/vector.h"

namespace esc::vectors {

enum class Leak { secret, folder, input };

// Has the caller leave the path open for reading three times: at a low number, just above its soft
// limit of 1024, and far above. Adds each number to the step as "fd".
Status leak(Launch& launch, Leak kind, const Path& path, Step& step);

}  // namespace esc::vectors
