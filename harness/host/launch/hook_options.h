// Hooks that are options of the launch. Some products export a file or take a credential only as
// part of a run, so a hook whose first word starts with a dash is no command: its words join
// `launch`.
#pragma once

#include "harness/host/launch/launch.h"

namespace esc::host {

bool is_launch_option(const model::Target& target, std::string_view hook);

// Before the launch starts: adds the hook's words to its launch, or has the hook run first.
void apply_before_launch(Launch& launch, const std::string& hook, target::Values values);

// Launches the sandbox with the hook's words, for this one step. A launcher that fails once the
// probe has ended has refused them, and so has one that fails at once if the step is empty: both
// are outcomes. Any other failure is an error.
Result<Outcome> launch_with_option(LabHost& lab_host, const std::string& hook,
                                   const target::Values& values, wire::Step step);

}  // namespace esc::host
