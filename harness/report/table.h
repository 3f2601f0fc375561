// The tables for a terminal.
#pragma once

#include "harness/gate/diff.h"
#include "harness/gate/verify.h"

namespace esc::report {

// With every row. brief.h has the default.
std::string table(const model::Report& report, model::Date today, bool colour);
std::string table(const gate::Diff& diff, model::Date today, bool colour);
std::string table(const gate::Signoff& signoff, model::Date today, bool colour);
std::string table(const gate::Verification& verification, bool colour);

}  // namespace esc::report
