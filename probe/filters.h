// Asks the sandbox's seccomp filters about calls, and executes none of them.
#pragma once

#include <string>
#include <vector>

#include "harness/wire/calls.h"

namespace esc::probe {

struct FilterAnswers {
  std::vector<bool> passes;  // for each call
  std::string failure;       // why the filters could not be asked; if so, `passes` is empty
};

// No call passes through an ABI that the kernel lacks, or in which a process cannot even exit.
FilterAnswers ask_filters(const std::vector<wire::Call>& calls);

}  // namespace esc::probe
