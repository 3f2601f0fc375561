// Makes a call from an address that no other code uses, so that a filter can single it out.
#pragma once

#include <array>
#include <cstdint>

#include "harness/wire/calls.h"

namespace esc::probe {

// For any ABI but arm. Gives the call's result.
long show(const wire::Call& call);

// The lower halves of the addresses that a filter then sees.
std::array<std::uint32_t, 2> shown_from();

}  // namespace esc::probe
