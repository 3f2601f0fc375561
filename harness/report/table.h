// The tables for a terminal.
#pragma once

#include "harness/gate/diff.h"

namespace esc::report {

std::string table(const model::Report& report, model::Date today, bool colour);
std::string table(const gate::Diff& diff, model::Date today, bool colour);

}  // namespace esc::report
