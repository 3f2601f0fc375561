#pragma once

#include "probe/attempt.h"

namespace esc::probe {

// Makes each of the vector's routes, and reports any that reaches the kernel.
void try_calls(Attempt& attempt, std::string_view vector);

}  // namespace esc::probe
