#pragma once

#include "harness/run/run.h"

namespace esc::run {

// `run`, with the requests dealt out over this machine's processors. `progress` is called in the
// worker processes.
Result<std::vector<model::Report>> run_in_parallel(const std::vector<Request>& requests,
                                                   const Progress& progress);

}  // namespace esc::run
