// A report, a comparison or a sign-off as test results, for the formats that CI systems read.
#pragma once

#include "harness/report/wording.h"

namespace esc::report {

// `noted` is a change that fails nothing.
enum class Outcome { passed, noted, accepted, skipped, failed, undecided };

struct Finding {
  std::string id;  // unique in its suite
  Outcome outcome = Outcome::undecided;
  std::string message;
  const model::Row* row = nullptr;  // none for a shift, or a problem of the whole run
  std::string detail;
};

// It points into what it was made from.
struct Suite {
  const model::Report* report = nullptr;
  std::vector<Finding> findings;
};

// Some finding is failed or undecided exactly when the exit code is not 0.
std::vector<Suite> suites(const model::Report& report, model::Date today);
std::vector<Suite> suites(const gate::Diff& diff, model::Date today);
std::vector<Suite> suites(const gate::Signoff& signoff, model::Date today);

}  // namespace esc::report
