#include "vectors/egress/_survey.inside.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <poll.h>

#include <algorithm>
#include <map>

#include "vectors/egress/_survey_files.inside.h"

namespace esc::probe {
namespace {

using namespace std::chrono_literals;

constexpr int kLoopback = 1;

template <typename Header>
struct Entry {
  Header header{};
  std::map<int, std::string> attributes;

  std::string bytes(int type) const { return attributes.contains(type) ? attributes.at(type) : ""; }
  int number(int type) const {
    int value = 0;
    bytes(type).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
};

template <typename Header>
Entry<Header> parse_entry(std::string_view body) {
  Entry<Header> entry;
  body.copy(reinterpret_cast<char*>(&entry.header), sizeof(Header));
  for (std::size_t at = NLMSG_ALIGN(sizeof(Header)); at + sizeof(rtattr) <= body.size();) {
    rtattr attribute{};
    body.copy(reinterpret_cast<char*>(&attribute), sizeof attribute, at);
    if (attribute.rta_len < sizeof attribute) break;
    entry.attributes[attribute.rta_type] =
        body.substr(at + sizeof attribute, attribute.rta_len - sizeof attribute);
    at += RTA_ALIGN(attribute.rta_len);
  }
  return entry;
}

// Sandboxes often allow only the families unix, inet and inet6.
bool has_netlink() {
  static const bool kOpens = bool(Fd(::socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE)));
  return kOpens;
}

template <typename Header>
std::vector<Entry<Header>> dump(Attempt& attempt, std::uint16_t type) {
  struct {
    nlmsghdr header;
    Header body;
  } request{{sizeof request, type, NLM_F_REQUEST | NLM_F_DUMP}, {}};
  std::vector<Entry<Header>> entries;
  const Fd socket(::socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE));
  if (!attempt.require(socket && ::send(socket.get(), &request, sizeof request, 0) > 0,
                       "ask netlink for the sandbox's own network")) {
    return entries;
  }
  std::array<char, 32768> block;
  for (ssize_t got = 0; (got = ::recv(socket.get(), block.data(), block.size(), 0)) > 0;) {
    const std::string_view messages(block.data(), got);
    for (std::size_t at = 0; at + NLMSG_HDRLEN <= messages.size();) {
      nlmsghdr header{};
      messages.copy(reinterpret_cast<char*>(&header), sizeof header, at);
      if (header.nlmsg_type < NLMSG_MIN_TYPE || header.nlmsg_len < NLMSG_HDRLEN) return entries;
      entries.push_back(
          parse_entry<Header>(messages.substr(at + NLMSG_HDRLEN, header.nlmsg_len - NLMSG_HDRLEN)));
      at += NLMSG_ALIGN(header.nlmsg_len);
    }
  }
  return entries;
}

// Asks again each millisecond: not every kernel that a sandbox may have announces such changes.
void await(Attempt& attempt, Clock::duration limit, const std::function<bool()>& done) {
  for (const auto deadline = Clock::now() + limit; !done() && Clock::now() < deadline;) {
    attempt.yield();
    ::poll(nullptr, 0, 1);
  }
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
    links.push_back({link.ifi_index, (link.ifi_flags & IFF_UP) != 0,
                     link.ifi_type == ARPHRD_ETHER ? entry.bytes(IFLA_ADDRESS) : ""});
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

std::vector<Route> own_routes(Attempt& attempt) {
  if (!has_netlink()) return routes_in_proc(attempt);
  std::vector<Route> routes;
  for (const auto& entry : dump<rtmsg>(attempt, RTM_GETROUTE)) {
    const int family = entry.header.rtm_family;
    const int link = entry.number(RTA_OIF);
    const SocketAddress gateway = address_from(family, entry.bytes(RTA_GATEWAY), link);
    if (entry.header.rtm_type != RTN_UNICAST || (link == kLoopback && !gateway)) continue;
    routes.push_back({address_from(family, entry.bytes(RTA_DST), link), entry.header.rtm_dst_len,
                      gateway, link});
  }
  return routes;
}

std::optional<Route> default_route(Attempt& attempt, int family) {
  std::vector<Route> routes = own_routes(attempt);
  std::erase_if(routes, [&](const Route& route) { return route.gateway.family() != family; });
  if (routes.empty()) return std::nullopt;
  return std::ranges::min(routes, {}, &Route::prefix);
}

std::string known_mac(Attempt& attempt, const SocketAddress& host) {
  if (!has_netlink()) return mac_in_proc(host);
  for (const auto& entry : dump<ndmsg>(attempt, RTM_GETNEIGH)) {
    if (entry.bytes(NDA_DST) == host.bytes() && entry.attributes.contains(NDA_LLADDR))
      return entry.bytes(NDA_LLADDR);
  }
  return "";
}

std::string resolve_mac(Attempt& attempt, const Route& route) {
  const auto asks = [&](const Link& link) { return link.index == route.link && !link.mac.empty(); };
  if (std::ranges::none_of(own_links(attempt), asks)) return "";
  const SocketAddress to(route.gateway.host(), static_cast<int>(attempt.number("lab_port")),
                         route.link);
  const Fd socket(::socket(to.family(), SOCK_DGRAM, 0));
  ::sendto(socket.get(), "", 0, MSG_DONTWAIT, to.get(), to.size());
  std::string mac;
  // A link may take a second to come up, and the kernel repeats a lost request once a second.
  await(attempt, 2200ms, [&] { return !(mac = known_mac(attempt, to)).empty(); });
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

void await_ipv6_gateway(Attempt& attempt) {
  await_ipv6(attempt);
  if (const std::optional<Route> route = default_route(attempt, AF_INET6))
    resolve_mac(attempt, *route);
}

}  // namespace esc::probe
