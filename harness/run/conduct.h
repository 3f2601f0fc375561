// A run, as it is made inside a lab.
#pragma once

#include "harness/bench/bench.h"

namespace esc::run {

// Takes an encoded `Order`. Emits a `LabMessage` as soon as rows are settled, so that a lab which
// dies later has lost nothing that it had judged.
Status conduct(const lab::Host& host, const std::string& input);

// Builds the stand-ins, runs the target's `setup`, and plants what every run of the target has.
Status open_lab(bench::Bench& bench);

}  // namespace esc::run
