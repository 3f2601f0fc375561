// Whether KVM works here. A /dev/kvm that opens proves nothing, so a guest is run.
#pragma once

#include "harness/lab/host.h"

namespace esc::vm {

inline constexpr const char* kKvmTrialTask = "kvm-trial";

// As the launching user, boots a guest of a few instructions and checks what it computed.
Status kvm_trial(const lab::Host& host, const std::string& unused);

}  // namespace esc::vm
