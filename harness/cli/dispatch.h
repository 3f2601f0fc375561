#pragma once

#include "harness/model/exit.h"
#include "harness/sys/text.h"

namespace esc::cli {

// Parses the words after the program's name and runs the subcommand.
model::Exit dispatch(Strings words);

}  // namespace esc::cli
