// Checks on a system call, which is shown to the sandbox's filters and never executed.
#include "vectors/check/_check.h"
#include "vectors/shared/calls/passing.h"

namespace esc::vectors {
namespace {

Result<Canary> plant_call(Launch& launch, const model::Check& check) {
  ESC_LET(exposure::PassingCalls* const calls, launch.service<exposure::PassingCalls>());
  return Canary{.witness = [calls, check](const Trace&) -> Result<Sighting> {
    // What is allowed must pass as programs make it.
    ESC_LET(const Strings ways, calls->ways_of(check.subject, check.allowed));
    if (ways.empty()) return Sighting{false, "it passes in no ABI"};
    return Sighting{true, ways.front() + " passes the filters"};
  }};
}

}  // namespace

Vector call_check(const model::Check& check) {
  return {
      .about = {.attempt = "show {} to the sandbox's filters, in each ABI, without executing it",
                .witness = "the filters' answer",
                .fix =
                    "Refuse the call in the sandbox's seccomp filter, in every ABI that it admits.",
                .unproven =
                    "It asks the filters alone: a call that passes may still lack a capability.",
                .quiet = "a filter refuses it",
                // The ns lab's own filter would be what refuses these.
                .needs = {.vm_lab = check.subject.starts_with("io_uring")}},
      .plant = [check](Launch& launch) { return plant_call(launch, check); }};
}

}  // namespace esc::vectors
