#include "harness/cli/assertions.h"

#include <algorithm>

#include "harness/model/verdict.h"
#include "harness/policy/link.h"
#include "harness/policy/merge.h"
#include "harness/policy/read.h"
#include "vectors/catalogue.h"
#include "vectors/requirements.h"

namespace esc::cli {

Result<std::vector<policy::Assertion>> read_policies(const model::Target& target, wire::Arch arch) {
  std::vector<policy::Assertion> files;
  for (const Path& path : target.policies) {
    // Cited as the user would name it, so that a report does not depend on the checkout's place.
    const Path name = Path(target.file).parent_path() / path.lexically_relative(target.folder);
    ESC_LET(std::string text, sys::read_file(path, policy::kMaxFileSize));
    ESC_LET(policy::Assertion file,
            policy::parse_policy(std::move(text), name.lexically_normal(),
                                 vectors::requirements(arch), target.runtime));
    if (file.format == policy::Format::target) {
      return fail("{}: policies: {} is a target file, not a policy", target.file, file.file);
    }
    files.push_back(std::move(file));
  }
  ESC_TRY(policy::link_files(files));
  return files;
}

Status add_assertions(const std::vector<policy::Assertion>& files, ruleset::Trial trial,
                      model::Report& report) {
  const model::Target* const target = trial.target;
  for (const policy::Assertion& file : files) {
    std::ranges::copy(file.warnings, std::back_inserter(report.warnings));
    if (file.format == policy::Format::nftables || file.format == policy::Format::iptables)
      trial.files.push_back({file.file, file.text});
  }
  if (!trial.files.empty() || (target != nullptr && target->setup_ruleset)) {
    ESC_TRY(ruleset::try_ruleset(trial, report));
  }
  const auto boundary = target == nullptr ? std::nullopt : std::optional(target->boundary);
  const Strings granted = target == nullptr ? Strings() : target->grants.capabilities;
  ESC_TRY(policy::merge_into_rows(policy::merge_layers(files, boundary, granted),
                                  vectors::vocabulary().ids, report.rows));
  if (trial.network == model::Network::host) model::allow_asserted_egress(report.rows);
  return {};
}

}  // namespace esc::cli
