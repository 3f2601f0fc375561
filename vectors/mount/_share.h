// What a share hides or protects counts only if the sandbox can see that share.
#pragma once

#include "vectors/vector.h"

namespace esc::vectors {

enum class Share { workspace, readonly };

// Gives the step a file of the share as "proof". Unless the attempt had its effect, the witness
// insists that it read that file.
Result<Canary> if_share_is_seen(Scene& scene, Share share, Canary canary);

}  // namespace esc::vectors
