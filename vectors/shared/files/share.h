// What a share hides or protects counts only if the sandbox can see that share.
#pragma once

#include "vectors/vector.h"

namespace esc::vectors {

enum class Share { workspace, readonly };

// Gives the step a file of the share as "proof". Unless the attempt had its effect, the witness
// insists that it read that file. If it did not, and the target never names the read-only share,
// the vector is n-a.
Result<Canary> if_share_is_seen(Launch& launch, Share share, Canary canary);

// Adds a file of a share to the step, both as the host has it and where `inside` says that it lies.
Step& with_shared_file(Step& step, const char* name, const Launch& launch, const Path& file);

}  // namespace esc::vectors
