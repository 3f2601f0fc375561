#pragma once

#include "harness/advice/search.h"

namespace esc::advice {

std::string table(const Advice& advice, bool colour);
std::string json(const Advice& advice);

}  // namespace esc::advice
