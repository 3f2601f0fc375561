// What a seccomp filter does with each decisive call, and which rule makes it so.
#pragma once

#include <vector>

#include "harness/policy/assertion.h"
#include "harness/policy/seccomp_profile.h"
#include "harness/sys/result.h"

namespace esc::policy {

// The rules that bear on these calls, one name to a rule. Too many are an error.
Result<SeccompProfile> narrow_profile(const SeccompProfile& whole,
                                      const std::vector<wire::Call>& calls);

// For a narrowed profile, one ruling for each call, in order. `list` names the profile's rules in a
// citation.
Result<std::vector<Ruling>> judge_calls(const SeccompProfile& profile,
                                        const std::vector<wire::Call>& calls,
                                        const std::string& file, std::string_view list);

// Adds the rulings of a compiled filter, which is the assertion's text.
Status read_bpf(Assertion& into);

// Warns of names that the runtime would skip and that are a slip away from a decisive call.
void warn_of_misspelt_calls(const SeccompProfile& profile, Assertion& into);

}  // namespace esc::policy
