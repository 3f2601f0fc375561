// The survey of _survey.inside.h from /proc/net, for a sandbox that may not use netlink.
#pragma once

#include "vectors/shared/network/survey.inside.h"

namespace esc::probe {

std::vector<Link> links_in_proc(Attempt& attempt);
std::vector<OwnAddress> addresses_in_proc(Attempt& attempt);
std::vector<IpRoute> routes_in_proc(Attempt& attempt);
// The ports of the TCP listeners in the sandbox's network namespace.
std::vector<int> listening_ports();
// No file lists IPv6 neighbours.
std::string mac_in_proc(const SocketAddress& host);

}  // namespace esc::probe
