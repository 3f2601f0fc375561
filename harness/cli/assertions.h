// Policy files as rows of a report, for `assert` and `run`.
#pragma once

#include <optional>
#include <vector>

#include "harness/model/target.h"
#include "harness/policy/assertion.h"

namespace esc::cli {

// For a command to call before its work, so that a bad file costs no launch.
Result<std::vector<policy::Assertion>> read_policies(const model::Target& target);

// Merges what the files say into the report's rows, and adds their warnings.
void add_assertions(const std::vector<policy::Assertion>& files,
                    std::optional<model::Boundary> boundary, model::Report& report);

}  // namespace esc::cli
