// The options by which commands name a target and its lab.
#pragma once

#include "harness/cli/command.h"
#include "harness/run/lab_options.h"

namespace esc::cli {

// The folder of a reference sandbox that ships with the program.
Path bundled(std::string_view name);

// TARGET, --file, --fault, --tier, --lab, --lab-kernel and --timeout, then `more`.
std::vector<Option> target_options(std::vector<Option> more = {});
Option only_option();

// A target file or, if there is no such file, a bundled sandbox.
Result<model::Target> named_target(const std::string& name);
// The working folder's target.json.
Result<model::Target> default_target();
// TARGET, or else a target that is only this launch, or else the default.
Result<model::Target> read_target(const Arguments& arguments, const Strings& launch);
// The same, with the launch that follows "--".
Result<model::Target> read_target_or_launcher(const Arguments& arguments);
Result<run::LabOptions> read_lab_options(const Arguments& arguments);
// Empty only if the option was not given.
Result<std::string> read_release(const Arguments& arguments, std::string_view option);
// Each glob of --only must match a vector.
Result<Strings> read_only(const Arguments& arguments, const std::vector<model::Check>& checks = {});

}  // namespace esc::cli
