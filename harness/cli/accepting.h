// --accept: acceptances in files of their own.
#pragma once

#include <set>

#include "harness/cli/command.h"
#include "harness/model/report_acceptances.h"

namespace esc::cli {

Option accept_option();

// Each must be for one of the targets, and say for which if there are several.
Result<std::vector<model::AcceptanceFile>> read_acceptance_files(
    const Arguments& arguments, const std::set<std::string>& targets);
// `own`, and those of the files, for a command with one target.
Result<std::vector<model::Acceptance>> read_acceptances(const Arguments& arguments,
                                                        const std::string& target,
                                                        std::vector<model::Acceptance> own);

}  // namespace esc::cli
