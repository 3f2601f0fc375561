// Several files as one defence, and what they say set beside a live run. Both are pure.
#pragma once

#include <optional>
#include <vector>

#include "harness/model/target.h"
#include "harness/policy/assertion.h"
#include "harness/sys/result.h"

namespace esc::policy {

// Filters, a container's configuration and its kernel's are layers: a call that one refuses is
// blocked. Two files that cannot both be in force, such as two VMs, give the worse verdict.
// So do consumers that read the files differently, and the row then names them.
// `boundary` and the `granted` capabilities are the target's, if there is one.
std::vector<Finding> merge_layers(const std::vector<Assertion>& files,
                                  std::optional<model::Boundary> boundary,
                                  const Strings& granted = {});

// A finding fills its row only if that is not-run. Beside a live verdict, it is printed as a
// disagreement where the two cannot both be true. `rows` may be a selection of the
// catalogue's `ids`; a finding for none of those is an error.
Status merge_into_rows(const std::vector<Finding>& findings, const Strings& ids,
                       std::vector<model::Row>& rows);

}  // namespace esc::policy
