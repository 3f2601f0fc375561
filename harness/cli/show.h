#pragma once

#include "harness/run/lab_options.h"
#include "harness/run/tasks.h"

namespace esc::cli {

// Runs the `show` task, and passes on each line that it says, made printable. Gives whether the
// command or launch succeeded.
bool show(const run::LabRequest& order, const run::LabOptions& lab_options,
          const std::function<void(run::Said, const std::string&)>& on_line);

}  // namespace esc::cli
