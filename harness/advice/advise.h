// From a target to measured advice.
#pragma once

#include "harness/advice/search.h"
#include "harness/model/target.h"

namespace esc::advice {

struct Request {
  model::Target target;
  const model::Vocabulary* vocabulary = nullptr;
  Path recipes;  // the folder of each launcher's candidates
  Path out;      // absolute; where the files of the advice go
  // Runs a target on these rows, or on all if there are none. `what` says what is being tried.
  std::function<model::Report(const model::Target&, const Strings& rows, std::string_view what)>
      run;
};

// An error is bad input, such as a launcher for which there are no candidates.
Result<Advice> advise(const Request& request);

}  // namespace esc::advice
