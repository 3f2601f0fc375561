// The pins that only a lab can measure.
#pragma once

#include "harness/bench/scene.h"

namespace esc::run {

// The kernel that the probe saw, and the VMM that ran it.
model::Pins pins_of_launch(bench::Bench& bench, const bench::Scene& sandbox);
// The launcher, and the target's command pins. A command that fails adds to `problems`.
model::Pins pins_of_programs(bench::Bench& bench, Strings& problems);

}  // namespace esc::run
