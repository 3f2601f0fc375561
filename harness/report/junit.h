#pragma once

#include "harness/report/findings.h"

namespace esc::report {

std::string junit(const std::vector<Suite>& suites);

}  // namespace esc::report
