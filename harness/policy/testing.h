// What the tests of this stage share.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "harness/policy/read.h"
#include "vectors/requirements.h"

namespace esc::policy {

inline Assertion must_read(const std::string& text, const std::string& name = "f") {
  auto assertion = parse_policy(text, name, vectors::requirements());
  EXPECT_TRUE(assertion) << assertion.error().message;
  return assertion.value_or({});
}

inline Finding find(const std::vector<Finding>& findings, std::string_view id) {
  const auto found = std::ranges::find(findings, id, &Finding::id);
  return found == findings.end() ? Finding() : *found;
}

// `expected` is "VERDICT: ID... VERDICT: ID..."; "none:" is for rows that get no finding.
inline void expect_verdicts(const std::vector<Finding>& findings, std::string_view expected) {
  std::string verdict;
  for (const std::string& word : sys::split(expected)) {
    if (word.ends_with(':')) {
      verdict = word.substr(0, word.size() - 1);
      continue;
    }
    const Finding finding = find(findings, word);
    EXPECT_EQ(finding.id.empty() ? "none" : sys::name_of(finding.verdict), verdict)
        << word << " by " << finding.source << ": " << finding.caveat;
  }
}

inline std::string denying(std::string_view names, std::string_view more = "",
                           std::string_view top = "") {
  return fmt::format(R"({{"defaultAction": "SCMP_ACT_ALLOW", {}
    "syscalls": [{{"names": [{}], {} "action": "SCMP_ACT_ERRNO"}}]}})",
                     top, names, more);
}
inline Path seed(std::string_view name) { return Path(ESCAPEMENT_POLICY_SEEDS) / name; }

}  // namespace esc::policy
