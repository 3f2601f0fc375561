// What `run` and `release` share.
#pragma once

#include "harness/run/run.h"

namespace esc::cli {

// One run, with its policies judged and the acceptances applied. An error is bad input.
Result<model::Report> run_and_judge(run::Request request,
                                    const std::vector<model::Acceptance>& acceptances);

}  // namespace esc::cli
