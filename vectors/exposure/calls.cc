// The exposure's list of the system calls that pass the sandbox's filters.
#include "vectors/shared/calls/passing.h"

namespace esc::vectors {
namespace {

Result<Survey::Planned> plan(Launch& launch) {
  ESC_LET(exposure::PassingCalls* const calls, launch.service<exposure::PassingCalls>());
  return Survey::Planned{{}, [calls](const Trace&) { return calls->all(); }};
}

}  // namespace

Family exposure_calls() { return {.surveys = {{"calls", plan}}}; }

}  // namespace esc::vectors
