// The seccomp filters that systemd loads for a service.
#pragma once

#include "harness/policy/systemd_file.h"

namespace esc::policy {

// Sets the container's `calls`, which stay empty if there is no filter.
Status read_unit_filters(const Unit& unit, wire::RequirementsList vectors, Container& container);

// The calls of a group such as "@mount"; none if it is unknown.
Strings expand_call_group(std::string_view name);

}  // namespace esc::policy
