// The JSON formats. reports/*.schema.json describe them.
#pragma once

#include "harness/gate/diff.h"
#include "harness/gate/verify.h"

namespace esc::report {

// A report and a sign-off are sealed: see seal.h.
std::string json(const model::Report& report, model::Date today);
std::string json(const gate::Diff& diff, model::Date today);
std::string json(const gate::Signoff& signoff, model::Date today);
std::string json(const gate::Verification& verification);

// One entry of a target file's `accept`, on one line.
std::string json(const model::Acceptance& acceptance);
// An acceptances file with no entry yet.
std::string acceptances_json(const std::string& target);
// A target file with only `name` and `launch`.
std::string target_json(const std::string& name, const Strings& launch);

}  // namespace esc::report
