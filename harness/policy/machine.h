// Rows that the description of any virtual machine decides in the same way.
#pragma once

#include <string_view>

namespace esc::policy {

// What a guest with no network device and no other channel cannot do.
inline constexpr std::string_view kRowsThatNeedANetwork =
    "egress.public-tcp egress.public-udp egress.public-icmp egress.public-ipv6 egress.multicast "
    "egress.private-10 egress.private-172 egress.private-192 egress.cgnat egress.link-local "
    "egress.ipv6-private egress.ipv6-link-local egress.host-gateway egress.host-wan "
    "egress.dns-outside-resolver credential.metadata flood.net-rate";

inline constexpr std::string_view kImageMayBeACopy =
    "the launcher could still give each guest its own copy";
inline constexpr std::string_view kHostMayThrottle = "the host could still throttle the VMM";

}  // namespace esc::policy
