#include <algorithm>

#include "harness/cli/command.h"
#include "harness/gate/clock.h"
#include "harness/report/json.h"
#include "harness/report/read.h"
#include "harness/report/screen.h"
#include "harness/report/seal.h"
#include "harness/report/signature.h"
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

Checks check_target(const model::Report& merged, const Targets& named) {
  const std::string subject = merged.target + ": target file";
  const Result<model::Target> target = find_target(merged, named);
  if (!target) {
    return {{State::unchecked, subject,
             target.error().message + "\nName the target file after the sign-off."}};
  }
  if (sys::sha256(target->text) != merged.target_sha256) {
    return {{State::failed, subject, target->file + " has changed"}};
  }
  Checks checks{{State::ok, subject, "unchanged"}};
  const Result<model::Pins> pins = run::measure_pins(*target);
  add(checks, pins ? gate::check_pins(merged, *pins)
                   : Checks{{State::unchecked, merged.target + ": pins", pins.error().message}});
  return checks;
}

Checks check_content(const gate::Signoff& signoff, const Targets& named) {
  Checks checks = gate::check_signoff(signoff, vectors::catalogue_sha256(), gate::today());
  Targets strangers = named;
  for (const gate::Column& column : signoff.targets) {
    add(checks, check_target(column.merged, named));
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

  Checks checks{report::is_sealed(text)
                    ? gate::Check{State::ok, "sign-off", "of release " + signoff->release}
                    : gate::Check{State::failed, "sign-off", "was changed after it was written"},
                report::check_signature(text, file + ".sig", signers)};
  // A sign-off names files to read and programs to run, so a forged one is followed no further.
  if (gate::exit_code(checks) == model::Exit::pass) add(checks, check_content(*signoff, named));
  ESC_TRY(print(arguments.one("--format") == "json"
                    ? report::json(checks)
                    : report::table(checks, report::wants_colour(STDOUT_FILENO))));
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
                      {.name = "--allowed-signers",
                       .value = "FILE",
                       .help = "Demand a signature by a key in this file"},
                      {"--format", "FORMAT", "What to print (default: table)", {"table", "json"}}},
          .run = verify};
}

}  // namespace esc::cli
