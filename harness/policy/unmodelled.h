// What a reader does not model must not pass for harmless. These take back the `blocked` of each
// row that it could affect, so call them after the facts are recorded. An `open` stays.
#pragma once

#include "harness/policy/assertion.h"

namespace esc::policy {

// How far the effect of a setting could go.
enum class Reach {
  calls,    // the seccomp filter
  devices,  // which device nodes open
  files,    // what is mounted, masked or read-only, and with that the devices
  limits,   // memory, pids and rates
  network,  // a guest's ways out, and their rates
  everything,
};

// `why` comes from Place::leaves.
void leave_undecided(Reach reach, const Ruling& why, Assertion& into);
// This one also adds a not-run row where the file had none.
void leave_undecided(Feature feature, const Ruling& why, Assertion& into);

}  // namespace esc::policy
