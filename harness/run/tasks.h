#pragma once

#include "harness/lab/init.h"

namespace esc::run {

// What a lab can be asked to do.
lab::Tasks tasks();

}  // namespace esc::run
