// JSON formats that others define.
#pragma once

#include "harness/report/findings.h"

namespace esc::report {

// SARIF 2.1.0, with only what fails or is undecided: GitHub shows every result as an alert. Paths
// are made relative to the working folder, which in CI is the repository.
std::string sarif(const std::vector<Suite>& suites);

// An in-toto statement with the test-result predicate, whose subjects are the pins.
std::string in_toto(const gate::Signoff& signoff, const std::string& signoff_sha256,
                    model::Date today);

}  // namespace esc::report
