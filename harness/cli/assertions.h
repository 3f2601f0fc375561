// Policy files as rows of a report, for `assert` and `run`.
#pragma once

#include <vector>

#include "harness/model/target.h"
#include "harness/policy/assertion.h"
#include "harness/ruleset/trial.h"

namespace esc::cli {

// For a command to call before its work, so that a bad file costs no launch.
Result<std::vector<policy::Assertion>> read_policies(const model::Target& target,
                                                     wire::Arch arch = wire::kArch);

// Merges what the files say into the report's rows, and adds their warnings. `trial` has the
// target, if there is one, and what else is known for a trial of the rulesets among the files.
Status add_assertions(const std::vector<policy::Assertion>& files, ruleset::Trial trial,
                      model::Report& report);

}  // namespace esc::cli
