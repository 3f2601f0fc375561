// The sandbox's own network, as its kernel describes it.
#pragma once

#include <chrono>
#include <optional>

#include "harness/host/network/address.h"
#include "probe/attempt.h"

namespace esc::probe {

using host::SocketAddress;
using Clock = std::chrono::steady_clock;

struct Link {
  int index = 0;
  bool up = false;
  std::string mac;  // six bytes; empty unless it is an Ethernet link
  std::string name;
};

struct OwnAddress {
  SocketAddress address;
  int prefix = 0;
  int link = 0;
  bool tentative = false;

  bool link_local() const { return address.within(SocketAddress("fe80::"), 10); }
};

struct IpRoute {
  SocketAddress destination;
  int prefix = 0;
  SocketAddress gateway;
  int link = 0;
};

// None unless the bytes are an address of that family.
SocketAddress address_from(int family, const std::string& bytes, int link);

// Loopback is left out of all three. Where the kernel will not say, they are empty, with a fault.
std::vector<Link> own_links(Attempt& attempt);
std::vector<OwnAddress> own_addresses(Attempt& attempt);
std::vector<IpRoute> own_routes(Attempt& attempt);

// The widest route of that family that has a gateway.
std::optional<IpRoute> default_route(Attempt& attempt, int family);
// A default route; or else the lab's host, taken to be on the first link that is up.
std::optional<IpRoute> first_hop(Attempt& attempt);
// The link-local IPv6 address that the first hop's hardware address gives it by default.
std::optional<IpRoute> link_local_gateway(Attempt& attempt);
// Has an IPv4 socket use that link. It takes no privilege, and where no route fits, the kernel then
// takes the destination to be on the link.
void bind_to_link(int socket, int link);
// The hardware address that the kernel holds for `host`; empty if it has none.
std::string known_mac(const SocketAddress& host);
// The same for a gateway, once an empty datagram to the lab's port has made the kernel ask for it.
// Empty at once on a link that has no such addresses.
std::string resolve_mac(Attempt& attempt, const IpRoute& route);
// A fresh link cannot use IPv6 for a second or two, which is no restriction. Waits that out.
void await_ipv6(Attempt& attempt);
// Likewise for the far end of the link, which may be later still, in either family.
void await_gateway(Attempt& attempt, int family);
// How many packets the sandbox's links have had no room for.
std::uint64_t own_losses();
// Waits until the sandbox's links hold no packet: in a queue, or unread by a user-mode gateway.
// If they never do, the route ends here with a fault.
void await_departure(Attempt& attempt);

}  // namespace esc::probe
