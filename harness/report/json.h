// The JSON formats. reports/*.schema.json describe them.
#pragma once

#include "harness/gate/diff.h"
#include "harness/gate/verify.h"

namespace esc::report {

std::string json(const model::Report& report, model::Date today);
std::string json(const gate::Diff& diff, model::Date today);
// Sealed: see seal.h.
std::string json(const gate::Signoff& signoff, model::Date today);
std::string json(const std::vector<gate::Check>& checks);

// One entry of a target file's `accept`, on one line.
std::string json(const model::Acceptance& acceptance);
// A target file with only `name` and `launch`.
std::string target_json(const std::string& name, const Strings& launch);

}  // namespace esc::report
