// Writes the seccomp profile that refuses the calls of the open rows.
#pragma once

#include "harness/advice/recipes.h"

namespace esc::advice {

struct Filter {
  Json profile;  // null if no open row is one that a filter closes
  std::string may_break;
};

// The profile takes the place of the sandbox's filter, so it starts from that: from `own`, or if
// that is null from the calls that were measured to pass.
Result<Filter> replacing_filter(const Json& denials, const Json& own, const Measured& measured);
// The profile is loaded on top of any other.
Filter added_filter(const Json& denials, const Measured& measured);

// As bubblewrap takes it.
Result<std::string> compile_filter(const Json& profile);

}  // namespace esc::advice
