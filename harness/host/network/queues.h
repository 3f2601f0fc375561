// The packets that a shaper or a delay on one of the host's links still holds.
#pragma once

#include "harness/host/lab_host.h"

namespace esc::host {

// Waits until there are none, so that a slow link does not pass for a filter. Gives whether it had
// to wait; it is an error if some queue never empties.
Result<bool> await_empty_queues(LabHost& lab_host);

}  // namespace esc::host
