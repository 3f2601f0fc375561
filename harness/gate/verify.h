// Whether a sign-off still holds.
#pragma once

#include "harness/gate/signoff.h"

namespace esc::gate {

struct Check {
  // Worst first. A note is what the reader should know, and does not fail.
  enum class State { failed, unchecked, note, ok };
  State state = State::failed;
  std::string subject;
  std::string detail;
};
constexpr auto names(Check::State) { return sys::Names<4>{"failed", "unchecked", "note", "ok"}; }

struct Verification {
  std::vector<Check> checks;
  std::string signer;  // who signed, by the allowed signers; empty if that was not shown
  bool signer_demanded = false;
};

// What needs no target file: the catalogue, each column's result, and its acceptances.
std::vector<Check> check_signoff(const Signoff& signoff, const std::string& catalogue_sha256,
                                 model::Date today);

// The signed pins against today's. Only a launch shows `kernel`, `vmm` and the programs that a
// lab made, so those are notes unless `current` has them.
std::vector<Check> check_pins(const model::Report& merged, const model::Pins& current);

model::Exit exit_code(const std::vector<Check>& checks);

}  // namespace esc::gate
