#pragma once

#include "harness/report/sheet.h"

namespace esc::report {

// One page that loads nothing. It reads whole without its script, which only filters.
std::string html(const Sheet& sheet, model::Date today);

}  // namespace esc::report
