// Where a command's result goes: --format, --out and --baseline.
#pragma once

#include "harness/cli/command.h"
#include "harness/gate/diff.h"
#include "harness/gate/signoff.h"

namespace esc::cli {

Option format_option();
Option out_option();
Option baseline_option();

// For a command to call before its work: --baseline can be read, and --out can be written.
Status check_output(const Arguments& arguments);

// Writes every format into --out, then prints --format.
Status emit(const model::Report& report, const Arguments& arguments);
Status emit(const gate::Diff& diff, const Arguments& arguments);
Status emit(const gate::Signoff& signoff, const Arguments& arguments);

// Emits the report and, with --baseline, its comparison, and gives the exit code. The acceptances
// must have been applied.
Result<model::Exit> conclude(const model::Report& report, const Arguments& arguments);

}  // namespace esc::cli
