// The device numbers and cgroup device rules of an OCI configuration.
#pragma once

#include <optional>

#include "harness/sys/document.h"
#include "harness/wire/requirements.h"

namespace esc::policy {

// Whether the "major" and "minor" of a node or a rule could be the device's.
bool may_have_number(const sys::Node& entry, const wire::Device& device);

// The rule that keeps the device closed under runc and crun, with either version of cgroups.
std::optional<sys::Node> find_denial(const std::vector<sys::Node>& rules,
                                     const wire::Device& device);

}  // namespace esc::policy
