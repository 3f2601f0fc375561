// A target's claims make rows n-a, so each that can be measured is.
#pragma once

#include "harness/host/launch/launch.h"

namespace esc::run {

struct ClaimFinding {
  bool holds = false;
  std::string text;
};
using ClaimFindings = std::map<std::string, ClaimFinding>;  // by the target file's key

bool has_measurable_claims(const model::Target& target);

// In a lab: adds steps to a launch that has not started. The result is for when it has ended well.
Result<std::function<Result<ClaimFindings>()>> plan_claim_checks(host::Launch& launch);

// Lists the claims in the report. A row that is n-a only by a claim which is false, or which has no
// finding because of `failure`, becomes an error.
void apply_claims(model::Report& report, const model::Target& target, const ClaimFindings& findings,
                  const std::string& failure);

}  // namespace esc::run
