#include "harness/gate/verify.h"

#include <format>

#include <algorithm>

#include "harness/gate/diff.h"
#include "harness/gate/gate.h"
#include "harness/model/report_pins.h"

namespace esc::gate {
namespace {

using State = Check::State;

void check_column(std::vector<Check>& checks, const Column& column, model::Date today) {
  const model::Report& merged = column.merged;
  // On the earliest day every acceptance holds, so this judges the evidence alone.
  const bool passed = exit_code(column, model::Date::min()) == model::Exit::pass;
  checks.push_back({passed ? State::ok : State::failed, subject(merged) + ": result",
                    passed ? "passed" : "was refused at sign-off"});
  if (merged.kvm == model::Kvm::emulated) {
    checks.push_back({State::note, subject(merged) + ": KVM", "was emulated"});
  }
  for (const model::Acceptance& accepted : acceptances_in_use(merged.rows)) {
    State state =
        holds(accepted, today + kExpiryWarning + std::chrono::days(1)) ? State::ok : State::note;
    if (!holds(accepted, today)) state = State::failed;
    const std::string term =
        accepted.expires == "never"
            ? "has no expiry"
            : (state == State::failed ? "expired on " : "expires on ") + accepted.expires;
    checks.push_back({state, subject(merged) + ": " + accepted.id,
                      std::format("the acceptance by {} {}", accepted.owner, term)});
  }
}

}  // namespace

std::vector<Check> check_signoff(const Signoff& signoff, const std::string& catalogue_sha256,
                                 model::Date today) {
  const bool same = signoff.catalogue_sha256 == catalogue_sha256;
  std::vector<Check> checks{{same ? State::ok : State::failed, "catalogue",
                             same ? "unchanged" : "this escapement has other vectors"}};
  if (signoff.targets.empty()) checks.push_back({State::failed, "targets", "there are none"});
  for (const Column& column : signoff.targets) check_column(checks, column, today);
  return checks;
}

std::vector<Check> check_pins(const model::Report& merged, const model::Pins& current) {
  std::vector<Check> checks;
  const auto add = [&](State state, const std::string& name, std::string detail) {
    checks.push_back({state, subject(merged) + ": pin " + name, std::move(detail)});
  };
  for (const auto& [name, pin] : merged.pins) {
    if (current.contains(name) && current.at(name) == pin) add(State::ok, name, describe(pin));
  }
  for (const PinMove& move : moved_pins(merged.pins, current)) {
    if (!move.after && (move.name == "vmm" || move.name.contains("kernel@") ||
                        move.before->version == model::kMadeInLab)) {
      add(State::note, move.name, "not measured again; it was " + describe(move.before));
    } else {
      add(State::failed, move.name,
          std::format("was {}, is {}", describe(move.before), describe(move.after)));
    }
  }
  return checks;
}

model::Exit exit_code(const std::vector<Check>& checks) {
  const auto has = [&](State state) { return std::ranges::contains(checks, state, &Check::state); };
  if (has(State::failed)) return model::Exit::fail;
  return has(State::unchecked) ? model::Exit::incomplete : model::Exit::pass;
}

}  // namespace esc::gate
