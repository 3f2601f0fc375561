// The JSON formats. reports/*.schema.json describe them.
#pragma once

#include "harness/gate/diff.h"

namespace esc::report {

std::string json(const model::Report& report, model::Date today);
std::string json(const gate::Diff& diff, model::Date today);

}  // namespace esc::report
