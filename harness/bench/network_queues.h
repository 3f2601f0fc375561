// The packets that a shaper or a delay on one of the host's links still holds.
#pragma once

#include "harness/bench/bench.h"

namespace esc::bench {

// Waits until there are none, so that a slow link does not pass for a filter. Gives whether it had
// to wait; it is an error if some queue never empties.
Result<bool> await_empty_queues(Bench& bench);

}  // namespace esc::bench
