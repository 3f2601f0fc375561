#pragma once

#include "harness/run/tasks.h"
#include "harness/run/venue.h"

namespace esc::cli {

// Runs the `show` task, and passes on each line that it says, made printable. Gives whether the
// command or launch succeeded.
bool show(const run::Order& order, const run::Venue& venue,
          const std::function<void(run::Said, const std::string&)>& on_line);

}  // namespace esc::cli
