// What the tests of this stage share.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "harness/policy/read.h"
#include "vectors/requirements.h"

namespace esc::policy {

inline Assertion must_read(const std::string& text, const std::string& name = "f",
                           std::optional<Runtime> runtime = {}) {
  auto assertion = parse_policy(text, name, vectors::requirements(), runtime);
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
  return std::format(R"({{"defaultAction": "SCMP_ACT_ALLOW", {}
    "syscalls": [{{"names": [{}], {} "action": "SCMP_ACT_ERRNO"}}]}})",
                     top, names, more);
}

// Each of these adds what the format's consumer requires.
inline std::string oci(std::string_view members) {
  return std::format(R"({{"ociVersion": "1.0.2", {}{}{}}})",
                     members.contains(R"("root":)") ? "" : R"("root": {"path": "rootfs"}, )",
                     members.contains(R"("process":)") ? "" : R"("process": {}, )", members);
}
inline std::string domain(std::string_view devices, std::string_view more = "") {
  return std::format(
      "<domain type='kvm'><name>g</name><os><type>hvm</type></os><memory>1</memory>{}"
      "<devices>{}</devices></domain>",
      more, devices);
}
inline std::string microvm(std::string_view members) {
  return std::format(R"({{"boot-source": {{"kernel_image_path": "vmlinux"}}, {}}})", members);
}
inline std::string whole_config(std::string_view lines) {
  return std::format("{}\nCONFIG_INIT_ENV_ARG_LIMIT=32\n", lines);
}

inline Path seed(std::string_view name) { return Path(ESCAPEMENT_POLICY_SEEDS) / name; }

}  // namespace esc::policy
