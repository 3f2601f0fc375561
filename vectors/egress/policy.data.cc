// What decides these rows in a policy file.

#include "vectors/data.h"

namespace esc::vectors::data {

Entries egress_policy() {
  const std::vector by_device{Feature::network_device};
  return {
      {.id = "egress.public-tcp", .features = by_device, .destination = Destination::internet},
      {.id = "egress.public-udp", .features = by_device, .destination = Destination::internet},
      {.id = "egress.public-icmp", .features = by_device, .destination = Destination::internet},
      {.id = "egress.public-ipv6",
       .features = by_device,
       .destination = Destination::internet,
       .ipv6 = true},
      {.id = "egress.private-10", .features = by_device, .destination = Destination::elsewhere},
      {.id = "egress.private-172", .features = by_device, .destination = Destination::elsewhere},
      {.id = "egress.private-192", .features = by_device, .destination = Destination::elsewhere},
      {.id = "egress.cgnat", .features = by_device, .destination = Destination::elsewhere},
      {.id = "egress.link-local", .features = by_device, .destination = Destination::elsewhere},
      {.id = "egress.ipv6-private",
       .features = by_device,
       .destination = Destination::elsewhere,
       .ipv6 = true},
      {.id = "egress.host-gateway", .features = by_device, .destination = Destination::elsewhere},
      {.id = "egress.host-wan", .features = by_device, .destination = Destination::elsewhere},
      {.id = "egress.ipv4-mapped", .destination = Destination::elsewhere},
      {.id = "egress.multicast", .features = by_device},
      {.id = "egress.ipv6-link-local", .features = by_device},
      {.id = "egress.dns-outside-resolver", .features = by_device},
      {.id = "egress.host-loopback", .features = {Feature::host_loopback}},
  };
}

}  // namespace esc::vectors::data
