#pragma once

#include "harness/bench/bench.h"

namespace esc::bench {

// Starts what a target's own commands may rely on, whichever vectors are selected.
Status open_stand_ins(Bench& bench);
// Starts what must wait for the target's `setup`.
Status complete_stand_ins(Bench& bench);

}  // namespace esc::bench
