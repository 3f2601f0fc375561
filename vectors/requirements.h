// The part of the catalogue that is plain data. It is a library of its own, so that the probe can
// link it.
#pragma once

#include "harness/wire/requirements.h"

namespace esc::vectors {

// Of every built-in vector that has some.
wire::RequirementsList requirements(wire::Arch arch = wire::kArch);

// Why the vector does not apply on that architecture, if it does not.
std::optional<std::string> absence(std::string_view id, wire::Arch arch = wire::kArch);

inline const wire::Requirements& requirements_of(std::string_view id) {
  return wire::requirements_of(requirements(), id);
}

}  // namespace esc::vectors
