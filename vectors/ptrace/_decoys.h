// Vectors that aim at processes outside the sandbox.
#pragma once

#include "harness/host/launch/decoy.h"
#include "vectors/vector.h"

namespace esc::vectors::ptrace {

using host::Decoy;

inline constexpr std::string_view kSignalRefusals =
    "ESRCH ENOENT:openat EINVAL:pidfd_send_signal/ioctl EBADF:pidfd_send_signal ENOTTY:ioctl";

// Called for each decoy while planting. It may add to the step, and gives that decoy's witness.
using AimAt = std::function<Result<Witness>(const Decoy&, Step&)>;

// The step names the vector, and has a "pid" for each decoy. An effect on any one opens the row.
Vector at_decoys(model::Description about, const char* attempt, AimAt aim);

}  // namespace esc::vectors::ptrace
