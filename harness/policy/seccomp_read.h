// A seccomp profile, as each consumer that could load it reads it.
#pragma once

#include <optional>

#include "harness/policy/assertion.h"
#include "harness/sys/document.h"

namespace esc::policy {

// Adds the rulings and warnings of a profile that one of the `engines` resolves, for this bounding
// set or else for its own default one. With no engines it goes to runc or crun as it is, as in a
// config.json. An absent profile is no filter.
Status read_seccomp(const sys::Node& profile, const std::optional<Strings>& capabilities,
                    Assertion& into, const Engines& engines = kEngines);

}  // namespace esc::policy
