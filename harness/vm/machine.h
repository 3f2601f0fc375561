// The task of the `ns` lab that holds QEMU.
#pragma once

#include <chrono>

#include "harness/lab/host.h"
#include "harness/vm/messages.h"

namespace esc::vm {

// Boots the guest for an encoded Order and emits its events, until the last job has ended.
Status hold_machine(const lab::Host& host, const std::string& encoded);

// The most that `hold_machine` can take.
std::chrono::milliseconds longest_hold(const VmRequest& request);

}  // namespace esc::vm
