// sysctl.conf, the files of sysctl.d, and what `sysctl -a` prints.
#pragma once

#include <functional>

#include "harness/policy/assertion.h"
#include "harness/policy/templates.h"

namespace esc::policy {

// Also a file in which every setting is commented out.
bool is_sysctl_file(const std::vector<Line>& lines);

Status read_sysctl(Assertion& into, bool after_byte_order_mark);

// Records which settings the kernel of a .config has. `about` gives what it says of a symbol.
void record_sysctl_support(const std::function<MaybeRuling(const std::string&)>& about,
                           Assertion& into);

// Whether the settings refuse a vector's routes, given the kernel and the sandbox's capabilities.
MaybeRuling judge_sysctls(const Facts& facts, wire::RequirementsList vectors,
                          const wire::Requirements& vector);

// The vector's other defences, less the settings that a file has given.
std::string unsettled_defences(const Facts& facts, const wire::Requirements& vector);

}  // namespace esc::policy
