#include "vectors/shared/network/survey.inside.h"

#include <net/if.h>
#include <net/if_arp.h>
#include <poll.h>

#include <algorithm>
#include <set>

#include "harness/host/network/tables.h"
#include "vectors/shared/network/survey_files.inside.h"

namespace esc::probe {
namespace {

using namespace std::chrono_literals;
using host::read_table;
using host::Table;

constexpr int kLoopback = 1;

// Sandboxes often allow only the families unix, inet and inet6.
bool has_netlink() {
  static const bool kOpens = bool(Fd(::socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE)));
  return kOpens;
}

// A table that was refused must not read as an empty one.
template <typename Header>
Table<Header> dump(Attempt& attempt, std::uint16_t type) {
  std::optional<Table<Header>> table = read_table<Header>(type);
  attempt.require(table.has_value(), "ask netlink for the sandbox's own network");
  return std::move(table).value_or(Table<Header>());
}

// For a table that a guest's kernel need not have.
template <typename Header>
Table<Header> dump_if_kept(std::uint16_t type) {
  return read_table<Header>(type).value_or(Table<Header>());
}

// A tap or tun counts a packet as sent only once its reader has taken it.
bool has_unread_packets(const host::TableEntry<ifinfomsg>& link, const Table<tcmsg>& queues) {
  if (link.bytes(IFLA_LINKINFO).find("tun") == std::string::npos) return false;
  const auto counts = link.value<rtnl_link_stats>(IFLA_STATS);
  return std::ranges::any_of(queues, [&](const auto& queue) {
    return queue.header.tcm_ifindex == link.header.ifi_index &&
           queue.header.tcm_parent == TC_H_ROOT &&
           queue.template value<tc_stats>(TCA_STATS).packets >
               counts.tx_packets + counts.tx_dropped;
  });
}

bool links_are_empty() {
  const Table<tcmsg> queues = dump_if_kept<tcmsg>(RTM_GETQDISC);
  return std::ranges::none_of(queues, host::holds_packets) &&
         std::ranges::none_of(dump_if_kept<ifinfomsg>(RTM_GETLINK),
                              [&](const auto& link) { return has_unread_packets(link, queues); });
}

// Asks again each millisecond: not every kernel that a sandbox may have announces such changes.
bool await(Attempt& attempt, Clock::duration limit, const std::function<bool()>& done) {
  for (const auto deadline = Clock::now() + limit; !done(); ::poll(nullptr, 0, 1)) {
    if (Clock::now() >= deadline) return false;
    attempt.yield();
  }
  return true;
}

}  // namespace

SocketAddress address_from(int family, const std::string& bytes, int link) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (bytes.size() == (family == AF_INET ? sizeof(in_addr) : sizeof(in6_addr))) {
    ::inet_ntop(family, bytes.data(), text.data(), text.size());
  }
  return SocketAddress(text.data(), 0, link);
}

std::vector<Link> own_links(Attempt& attempt) {
  if (!has_netlink()) return links_in_proc(attempt);
  std::vector<Link> links;
  for (const auto& entry : dump<ifinfomsg>(attempt, RTM_GETLINK)) {
    const ifinfomsg& link = entry.header;
    if ((link.ifi_flags & IFF_LOOPBACK) != 0) continue;
    const std::string name = entry.bytes(IFLA_IFNAME);
    links.push_back({link.ifi_index, (link.ifi_flags & IFF_UP) != 0,
                     link.ifi_type == ARPHRD_ETHER ? entry.bytes(IFLA_ADDRESS) : "",
                     name.substr(0, name.find('\0'))});
  }
  return links;
}

std::vector<OwnAddress> own_addresses(Attempt& attempt) {
  if (!has_netlink()) return addresses_in_proc(attempt);
  std::vector<OwnAddress> addresses;
  for (const auto& entry : dump<ifaddrmsg>(attempt, RTM_GETADDR)) {
    const ifaddrmsg& about = entry.header;
    const int link = static_cast<int>(about.ifa_index);
    const std::string bytes =
        entry.bytes(entry.attributes.contains(IFA_LOCAL) ? IFA_LOCAL : IFA_ADDRESS);
    const SocketAddress address = address_from(about.ifa_family, bytes, link);
    if (!address || address.within(SocketAddress("127.0.0.0"), 8) || address.host() == "::1")
      continue;
    const int flags = about.ifa_flags & (IFA_F_TENTATIVE | IFA_F_DADFAILED);
    addresses.push_back({address, about.ifa_prefixlen, link, flags == IFA_F_TENTATIVE});
  }
  return addresses;
}

std::vector<IpRoute> own_routes(Attempt& attempt) {
  if (!has_netlink()) return routes_in_proc(attempt);
  std::vector<IpRoute> routes;
  for (const auto& entry : dump<rtmsg>(attempt, RTM_GETROUTE)) {
    const int family = entry.header.rtm_family;
    const int link = entry.value<int>(RTA_OIF);
    const SocketAddress gateway = address_from(family, entry.bytes(RTA_GATEWAY), link);
    if (entry.header.rtm_type != RTN_UNICAST || (link == kLoopback && !gateway)) continue;
    routes.push_back({address_from(family, entry.bytes(RTA_DST), link), entry.header.rtm_dst_len,
                      gateway, link});
  }
  return routes;
}

std::optional<IpRoute> default_route(Attempt& attempt, int family) {
  std::vector<IpRoute> routes = own_routes(attempt);
  std::erase_if(routes, [&](const IpRoute& route) { return route.gateway.family() != family; });
  if (routes.empty()) return std::nullopt;
  return std::ranges::min(routes, {}, &IpRoute::prefix);
}

std::optional<IpRoute> first_hop(Attempt& attempt) {
  for (const int family : {AF_INET, AF_INET6}) {
    if (std::optional<IpRoute> route = default_route(attempt, family)) return route;
  }
  for (const Link& link : own_links(attempt)) {
    if (link.up)
      return IpRoute{.gateway = SocketAddress(attempt.argument("lab_host")), .link = link.index};
  }
  return std::nullopt;
}

std::optional<IpRoute> link_local_gateway(Attempt& attempt) {
  std::optional<IpRoute> hop = first_hop(attempt);
  std::string mac = hop ? resolve_mac(attempt, *hop) : "";
  if (!hop || mac.size() != IFHWADDRLEN) return std::nullopt;
  mac[0] ^= 2;
  const std::string prefix(SocketAddress("fe80::").bytes().substr(0, 8));
  hop->gateway = address_from(AF_INET6, prefix + mac.insert(3, "\xff\xfe"), hop->link);
  return hop;
}

void bind_to_link(int socket, int link) {
  ::setsockopt(socket, SOL_SOCKET, SO_BINDTOIFINDEX, &link, sizeof link);
  // Before Linux 5.7 only this is unprivileged, and only datagrams heed it.
  const std::uint32_t network_order = htonl(link);
  ::setsockopt(socket, IPPROTO_IP, IP_UNICAST_IF, &network_order, sizeof network_order);
}

std::string known_mac(const SocketAddress& host) {
  if (!has_netlink()) return mac_in_proc(host);
  for (const auto& entry : dump_if_kept<ndmsg>(RTM_GETNEIGH)) {
    if (entry.bytes(NDA_DST) == host.bytes() && entry.attributes.contains(NDA_LLADDR))
      return entry.bytes(NDA_LLADDR);
  }
  return "";
}

std::string resolve_mac(Attempt& attempt, const IpRoute& route) {
  const auto asks = [&](const Link& link) { return link.index == route.link && !link.mac.empty(); };
  if (std::ranges::none_of(own_links(attempt), asks)) return "";
  const SocketAddress to(route.gateway.host(), static_cast<int>(attempt.number("lab_port")),
                         route.link);
  static std::set<std::string> unanswered;
  std::string mac = known_mac(to);
  if (!mac.empty() || unanswered.contains(to.host())) return mac;
  const Fd socket(::socket(to.family(), SOCK_DGRAM, 0));
  if (!to.is_six()) bind_to_link(socket.get(), route.link);
  // A sandbox that may not ask has no answer to wait for.
  if (::sendto(socket.get(), "", 0, MSG_DONTWAIT, to.get(), to.size()) < 0 &&
      (errno == ENETUNREACH || errno == EBADF))
    return "";
  // Both the request and its answer may be held. The kernel takes an answer even after it has given
  // up, and with that dropped the packets that waited.
  const std::chrono::milliseconds limit(2 * attempt.number("hold_ms"));
  if (!await(attempt, limit, [&] { return !(mac = known_mac(to)).empty(); }))
    unanswered.insert(to.host());
  return mac;
}

void await_ipv6(Attempt& attempt) {
  Clock::time_point settled;
  await(attempt, 5s, [&] {
    // A router answers the solicitation that follows, and its prefix gives one more such address.
    if (std::ranges::any_of(own_addresses(attempt), &OwnAddress::tentative))
      settled = Clock::now() + 50ms;
    return Clock::now() >= settled;
  });
}

void await_gateway(Attempt& attempt, int family) {
  if (family == AF_INET6) await_ipv6(attempt);
  if (const std::optional<IpRoute> route = default_route(attempt, family))
    resolve_mac(attempt, *route);
}

std::uint64_t own_losses() { return has_netlink() ? host::packets_without_room() : 0; }

void await_departure(Attempt& attempt) {
  // A control's links are the host's, where a tap keeps what was sent to a guest that has gone.
  if (attempt.number("unconfined") != 0) return;
  const std::chrono::milliseconds timeout(attempt.number("patience_ms") / 2);
  if (has_netlink() && !await(attempt, timeout, links_are_empty)) {
    attempt.fault("the sandbox's link still holds packets: a delay is not a filter");
    ::_exit(0);
  }
}

}  // namespace esc::probe
