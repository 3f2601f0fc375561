#include <algorithm>

#include "harness/cli/command.h"
#include "harness/gate/clock.h"
#include "harness/report/bundle.h"
#include "harness/report/json.h"
#include "harness/report/read.h"
#include "harness/report/screen.h"
#include "harness/report/table.h"
#include "harness/run/run.h"
#include "harness/sys/digest.h"
#include "harness/target/load.h"
#include "vectors/catalogue.h"

namespace esc::cli {
namespace {

using Checks = std::vector<gate::Check>;
using State = gate::Check::State;
using Targets = std::map<std::string, model::Target>;

void add(Checks& checks, const Checks& more) {
  checks.insert(checks.end(), more.begin(), more.end());
}

Result<Targets> load_targets(const Strings& files) {
  Targets targets;
  for (const std::string& file : files) {
    ESC_LET(const model::Target target, target::load(file, vectors::vocabulary()));
    if (const auto [other, fresh] = targets.emplace(target.name, target); !fresh) {
      return fail("{} and {} both name the target {}", other->second.file, file, target.name);
    }
  }
  return targets;
}

Result<model::Target> find_target(const model::Report& merged, const Targets& named) {
  if (named.contains(merged.target)) return named.at(merged.target);
  if (!merged.target_file.empty()) return target::load(merged.target_file, vectors::vocabulary());
  if (!merged.launch.empty()) return target::from_launcher(merged.launch, vectors::vocabulary());
  return fail("the sign-off names no file");
}

Checks check_target(const model::Report& merged, const Targets& named, bool own_arch_only) {
  const std::string subject = model::subject(merged) + ": target file";
  const Result<model::Target> target = find_target(merged, named);
  if (!target) {
    return {{State::unchecked, subject,
             target.error().message + "\nName the target file after the sign-off."}};
  }
  if (sys::sha256(target->text) != merged.target_sha256) {
    return {{State::failed, subject, target->file + " has changed"}};
  }
  Checks checks{{State::ok, subject, "unchanged"}};
  if (merged.arch != wire::kArch) {
    checks.push_back({own_arch_only ? State::note : State::unchecked,
                      model::subject(merged) + ": pins",
                      "only a machine of that architecture can measure them; verify on one of "
                      "each, with --own-arch"});
    return checks;
  }
  const Result<model::Pins> pins = run::measure_pins(*target, merged.pins);
  if (pins) {
    add(checks, gate::check_pins(merged, *pins));
  } else {
    checks.push_back({State::unchecked, model::subject(merged) + ": pins", pins.error().message});
  }
  return checks;
}

// Each is looked for where the sign-off names it, unless one of `moved` has its bytes.
Checks check_acceptance_files(const gate::Signoff& signoff, const Strings& moved) {
  std::map<std::string, std::string> strangers;
  for (const std::string& file : moved) strangers[sys::sha256_file(file).value_or("")] = file;
  Checks checks;
  for (const model::AcceptanceFile& covered : signoff.acceptance_files) {
    const Result<std::string> digest =
        strangers.erase(covered.sha256) != 0 ? covered.sha256 : sys::sha256_file(covered.file);
    if (!digest) {
      checks.push_back(
          {State::unchecked, "acceptances", digest.error().message + "\nName it with --accept."});
    } else if (*digest == covered.sha256) {
      checks.push_back({State::ok, "acceptances", covered.file + " is unchanged"});
    } else {
      checks.push_back({State::failed, "acceptances", covered.file + " has changed"});
    }
  }
  for (const auto& [digest, file] : strangers)
    checks.push_back(
        {State::failed, "acceptances", file + " is not a file that the sign-off covers"});
  return checks;
}

Checks check_content(const gate::Signoff& signoff, const Targets& named,
                     const Arguments& arguments) {
  Checks checks =
      gate::check_signoff(signoff, vectors::Catalogue::built_in().sha256(), gate::today());
  add(checks, check_acceptance_files(signoff, arguments.all("--accept")));
  Targets strangers = named;
  for (const gate::Column& column : signoff.targets) {
    add(checks, check_target(column.merged, named, arguments.has("--own-arch")));
    strangers.erase(column.merged.target);
  }
  for (const auto& [name, target] : strangers) {
    checks.push_back(
        {State::failed, name + ": target file", target.file + " is not in the sign-off"});
  }
  return checks;
}

Result<model::Exit> verify(const Arguments& arguments) {
  const std::string file = arguments.one("SIGNOFF");
  const Path signers = arguments.one("--allowed-signers");
  if (arguments.has("--allowed-signers") && ::access(signers.c_str(), R_OK) != 0) {
    return fail_errno("--allowed-signers \"{}\"", signers.string());
  }
  ESC_LET(const std::string text, sys::read_file(file, report::kMaxSignoffSize));
  const Result<gate::Signoff> signoff = report::parse_signoff(text, file);
  if (!signoff) return signoff.error();
  ESC_LET(const Targets named, load_targets(arguments.all("TARGET")));

  gate::Verification found = report::check_bundle(*signoff, text, file, signers);
  Checks& checks = found.checks;
  // A sign-off names files to read and programs to run, so a forged one is followed no further.
  if (gate::exit_code(checks) != model::Exit::fail)
    add(checks, check_content(*signoff, named, arguments));
  ESC_TRY(print(arguments.one("--format") == "json"
                    ? report::json(found)
                    : report::table(found, report::wants_colour(STDOUT_FILENO))));
  return gate::exit_code(checks);
}

}  // namespace

Command verify_command() {
  return {.name = "verify",
          .summary = "Check a sign-off's signature, and that nothing it covers has changed",
          .options = {{.name = "SIGNOFF", .help = "The signoff.json to check", .required = true},
                      {.name = "TARGET",
                       .help = "Target files, if not where the sign-off names them",
                       .repeats = true},
                      {.name = "--accept",
                       .value = "FILE",
                       .help = "An acceptances file, if not where the sign-off names it",
                       .repeats = true},
                      {.name = "--allowed-signers",
                       .value = "FILE",
                       .help = "Demand a signature by a key in this file"},
                      {.name = "--own-arch",
                       .help = "Leave the pins of other architectures to a machine of theirs"},
                      {"--format", "FORMAT", "What to print (default: table)", {"table", "json"}}},
          .run = verify};
}

}  // namespace esc::cli
