// Where a command's result goes: --format, --verbose, --out and --baseline.
#pragma once

#include "harness/cli/command.h"
#include "harness/gate/diff.h"
#include "harness/gate/signoff.h"
#include "harness/sys/files.h"

namespace esc::cli {

Option format_option();
Option verbose_option();
Option out_option();
Option baseline_option();

// Removes an earlier result from --out, so that none outlives a command that fails or is killed. It
// takes the words unparsed, since a mistake in them is such a failure. A --baseline that is the
// report there is kept as previous.json, and its word is changed to match.
Status clear_output(const Strings& stems, Strings& words);
Status remove_outputs(const Path& folder, const std::string& stem);

// For a command to call before its work: --baseline can be read, and --out can be written.
Status check_output(const Arguments& arguments);

// Writes every format into --out, then prints --format.
Status emit(const model::Report& report, const Arguments& arguments);
Status emit(const gate::Diff& diff, const Arguments& arguments);

Status save_report(const model::Report& report, const Path& folder);
Status print_signoff(const gate::Signoff& signoff, model::Date today, const Arguments& arguments);

// Emits the report and, with --baseline, its comparison, and gives the exit code. The acceptances
// must have been applied.
Result<model::Exit> conclude(const model::Report& report, const Arguments& arguments);

}  // namespace esc::cli
