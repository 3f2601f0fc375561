#include "harness/cli/signing.h"

#include <algorithm>

#include "harness/cli/accepting.h"
#include "harness/cli/output.h"
#include "harness/gate/clock.h"
#include "harness/gate/gate.h"
#include "harness/report/bundle.h"
#include "harness/report/read.h"
#include "harness/report/signature.h"
#include "vectors/catalogue.h"

namespace esc::cli {
namespace {

using Submissions = std::vector<gate::Submission>;

Result<unsigned> read_max_age(const Arguments& arguments) {
  if (!arguments.has("--max-age")) return gate::kDefaultMaxAge;
  const auto days = sys::parse_number<unsigned>(arguments.one("--max-age"));
  if (!days)
    return fail("--max-age: expected a whole number of days, found \"{}\"",
                arguments.one("--max-age"));
  return *days;
}

// The options of a run that would try what the reports left to another lab, tier or shard.
std::optional<Strings> lacking_lab_options(const model::Report& merged) {
  const auto any_reason = [&](std::string_view words) {
    return std::ranges::any_of(merged.rows, [&](const model::Row& row) {
      return row.verdict == model::Verdict::not_run && row.reason.contains(words);
    });
  };
  const bool vm_lab = any_reason("--lab vm") || any_reason("vm lab");
  const bool kvm = any_reason("--tier kvm") || any_reason("without KVM");
  if (!vm_lab && !kvm && !any_reason("in no report")) return std::nullopt;
  Strings options;
  if (vm_lab) options = {"--lab", "vm"};
  if (kvm || merged.tier == model::Tier::kvm || merged.release_tier == model::Tier::kvm)
    options.insert(options.end(), {"--tier", "kvm"});
  return options;
}

// The runs that would fill the gaps, and the sign-off that then follows.
Strings next_commands(const gate::Signoff& signoff, Strings reports, const Arguments& arguments) {
  Strings commands;
  for (const gate::Column& column : signoff.targets) {
    const model::Report& merged = column.merged;
    const std::optional<Strings> lab_options = lacking_lab_options(merged);
    if (!lab_options || merged.catalogue_sha256 != signoff.catalogue_sha256) continue;
    const Path first = Path(column.sources.front().file).parent_path();
    Path out = first.parent_path() /
               std::format("{}-{}", first.empty() ? "run" : first.filename().string(),
                           lab_options->empty() ? "rest" : lab_options->at(1));
    while (std::ranges::contains(reports, (out / "report.json").string())) out += "+";
    Strings run{"escapement", "run", "--release", signoff.release, "--out", out};
    run.insert(run.end(), lab_options->begin(), lab_options->end());
    run.push_back(merged.launch.empty() ? merged.target_file : "--");
    run.insert(run.end(), merged.launch.begin(), merged.launch.end());
    commands.push_back(sys::shell_quote(run));
    if (merged.arch != wire::kArch)
      commands.back() += std::format("  # on {}", sys::name_of(merged.arch));
    reports.push_back(out / "report.json");
  }
  if (commands.empty()) return commands;
  Strings again{"escapement", "signoff", "--release", signoff.release};
  for (const char* option : {"--out", "--key", "--accept", "--max-age"}) {
    for (const std::string& value : arguments.all(option))
      again.insert(again.end(), {option, value});
  }
  if (signoff.allow_emulated) again.emplace_back("--allow-emulated");
  again.insert(again.end(), reports.begin(), reports.end());
  commands.push_back(sys::shell_quote(again));
  return commands;
}

Result<gate::Signoff> merge(const Strings& reports, const std::string& release,
                            const Arguments& arguments) {
  Submissions submissions;
  std::set<std::string> targets;
  for (const std::string& file : reports) {
    ESC_LET(gate::Submission submission, report::load_submission(file));
    targets.insert(submissions.emplace_back(std::move(submission)).report.target);
  }
  gate::Signoff signoff{.release = release,
                        .created = gate::timestamp(),
                        .catalogue_sha256 = vectors::Catalogue::built_in().sha256(),
                        .allow_emulated = arguments.has("--allow-emulated")};
  ESC_LET(signoff.max_age_days, read_max_age(arguments));
  ESC_LET(signoff.acceptance_files, read_acceptance_files(arguments, targets));
  return gate::sign_off(std::move(signoff), submissions, vectors::vocabulary().ids);
}

}  // namespace

std::vector<Option> signing_options(std::vector<Option> first) {
  first.insert(
      first.end(),
      {{.name = "--key", .value = "FILE", .help = "Sign with this SSH key"},
       accept_option(),
       {.name = "--allow-emulated", .help = "Count evidence from emulated KVM, and say so"},
       {.name = "--max-age", .value = "DAYS", .help = "Refuse an older report (default 30)"},
       format_option()});
  return first;
}

Status check_signing(const Arguments& arguments) {
  ESC_TRY(read_max_age(arguments));
  ESC_TRY(check_output(arguments));
  if (!arguments.has("--key")) return {};
  if (arguments.one("--key").empty()) return fail("--key is empty");
  if (!arguments.has("--out"))
    return fail("--key needs --out, the folder for the sign-off and its signature");
  ESC_TRY(report::describe_key(arguments.one("--key")));
  return {};
}

Result<model::Exit> sign_off(const Strings& reports, const std::string& release,
                             const Arguments& arguments) {
  ESC_LET(gate::Signoff signoff, merge(reports, release, arguments));
  const model::Date today = gate::today();
  const model::Exit exit = gate::exit_code(signoff, today);
  const bool passed = exit == model::Exit::pass;
  if (!passed) signoff.next = next_commands(signoff, reports, arguments);
  // A refusal is written, so that it can be read, but never signed.
  ESC_LET(const report::Files files,
          report::bundle(signoff, today, passed ? arguments.one("--key") : ""));
  if (arguments.has("--out")) {
    for (const auto& [name, text] : files)
      ESC_TRY(sys::replace_file(Path(arguments.one("--out")) / name, text));
  }
  ESC_TRY(print_signoff(signoff, today, arguments));
  return exit;
}

}  // namespace esc::cli
