#pragma once

#include "harness/model/date.h"
#include "harness/model/report.h"

namespace esc::report {

// The default table: counts for each class, then the open and undecided rows by cause, worst first.
std::string brief_table(const model::Report& report, model::Date today, bool colour);

}  // namespace esc::report
