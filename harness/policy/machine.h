// Caveats that hold for the description of any virtual machine.
#pragma once

#include <string_view>

namespace esc::policy {

inline constexpr std::string_view kImageMayBeACopy =
    "the launcher could still give each guest its own copy";
inline constexpr std::string_view kHostMayThrottle = "the host could still throttle the VMM";

}  // namespace esc::policy
