#include "harness/host/network/network.h"

#include <sched.h>

#include <algorithm>

#include "harness/host/network/links.h"
#include "harness/lab/ids.h"

namespace esc::host {
namespace {

using namespace std::chrono_literals;

constexpr int kLoopbackIndex = 1;
// The kernel may take a second to notice the carrier of a pair whose ends have the same index. The
// uplink also uses up index 2 on the host, which a sandbox's first link has on its side.
constexpr int kHostIndex = 2;
constexpr int kRouterIndex = 771;

int uplink_index(Side side) { return side == Side::host ? kHostIndex : kRouterIndex; }

}  // namespace

SocketAddress local_address(const sys::Fd& socket) {
  SocketAddress address;
  socklen_t size = SocketAddress::kRoom;
  ::getsockname(socket.get(), address.out(), &size);
  return address;
}

Status Network::start() {
  ESC_LET(plan_, plan_addresses(lab_host_.target()));
  ESC_LET(host_, lab_host_.lab().own_proc("ns/net"));
  if (::unshare(CLONE_NEWNET) != 0)
    return fail_errno("cannot make the stand-ins' network namespace");
  Result<sys::Fd> outside = lab_host_.lab().own_proc("ns/net");
  if (::setns(host_.get(), CLONE_NEWNET) != 0)
    return fail_errno("cannot return to the host's network");
  ESC_LET(outside_, std::move(outside));

  for (const Side side : {Side::host, Side::outside})
    ESC_TRY(within(side, [&] { return pin_settings(side); }));
  ESC_LET(Links links, Links::open());
  ESC_TRY(links.add_pair(kUplink, {kHostIndex, kHostMac}, {kRouterIndex, kRouterMac}, outside_));
  for (const Side side : {Side::host, Side::outside})
    ESC_TRY(within(side, [&] { return raise_uplink(side); }));
  ESC_TRY(sys::append_file("/etc/hosts",
                           std::format("{} {}\n", address(StandIn::allowed), kAllowedHost)));
  ESC_TRY(sys::write_file("/etc/resolv.conf",
                          std::format("nameserver {}\n", address(StandIn::resolver))));
  return await_uplink();
}

// A new namespace inherits some of the machine's settings, and these would look like a filter.
Status Network::pin_settings(Side side) const {
  const std::string forwards = side == Side::host ? "1" : "0";
  const std::pair<const char*, std::string> settings[] = {
      {"ipv4/conf/all/rp_filter", "0"},
      {"ipv4/conf/default/rp_filter", "0"},
      {"ipv4/conf/lo/rp_filter", "0"},
      {"ipv4/conf/all/arp_ignore", "0"},
      {"ipv4/conf/default/arp_ignore", "0"},
      {"ipv4/conf/all/route_localnet", side == Side::host ? "0" : "1"},
      {"ipv4/conf/all/accept_local", side == Side::host ? "0" : "1"},
      {"ipv4/ip_forward", forwards},
      // As on a systemd host, the user may ping.
      {"ipv4/ping_group_range",
       std::format("{0} {0}", lab_host_.lab().second_user() ? lab::kUserId : 0)},
      {"ipv6/conf/all/disable_ipv6", "0"},
      {"ipv6/conf/all/accept_dad", "0"},
      {"ipv6/conf/default/accept_dad", "0"},
      // Forwarding alone would make the host deaf to routers' advertisements.
      {"ipv6/conf/default/accept_ra", "2"},
      {"ipv6/conf/all/forwarding", forwards}};
  for (const auto& [name, value] : settings)
    ESC_TRY(sys::write_file(Path("/proc/sys/net") / name, value));
  return {};
}

// Each side is the other's default gateway, so a sandbox's packets are answered with or without
// NAT.
Status Network::raise_uplink(Side side) const {
  const bool host = side == Side::host;
  const int uplink = uplink_index(side);
  ESC_LET(Links links, Links::open());
  ESC_TRY(links.raise(kLoopbackIndex));
  ESC_TRY(links.raise(uplink));
  for (const Placement& place : plan_) {
    if (place.side != side) continue;
    const SocketAddress at(place.address);
    const bool lan = place.who == StandIn::host_lan || place.who == StandIn::host_lan6 ||
                     place.who == StandIn::link_local6;
    ESC_TRY(
        links.add_address(uplink, at, lan ? std::optional(at.is_six() ? 64 : 24) : std::nullopt));
  }
  // The kernel gives the host one of its own only some time after the link is up.
  if (host) ESC_TRY(links.add_address(uplink, SocketAddress("fe80::e5:c0ff:fe00:2"), 64));
  // A lost first request for a neighbour would be repeated only after a second.
  for (const StandIn gateway :
       {host ? StandIn::router : StandIn::host_lan, host ? StandIn::router6 : StandIn::host_lan6}) {
    const SocketAddress at(address(gateway));
    ESC_TRY(links.add_neighbour(uplink, at, host ? kRouterMac : kHostMac));
    ESC_TRY(links.add_default_route(uplink, at));
  }
  return {};
}

// The kernel brings a link and its IPv6 addresses up some time after it was asked to.
Status Network::await_uplink() const {
  std::vector<std::pair<sys::Fd, SocketAddress>> senders;
  std::vector<sys::Fd> receivers;
  const std::pair<Side, StandIn> ends[] = {{Side::outside, StandIn::public4},
                                           {Side::outside, StandIn::public6},
                                           {Side::host, StandIn::host_lan},
                                           {Side::host, StandIn::host_lan6}};
  for (const auto& [side, who] : ends) {
    const int family = SocketAddress(address(who)).family();
    ESC_LET(sys::Fd receiver,
            listen(side, SOCK_DGRAM, SocketAddress(family == AF_INET ? "0.0.0.0" : "::")));
    ESC_LET(sys::Fd sender,
            socket(side == Side::host ? Side::outside : Side::host, family, SOCK_DGRAM));
    senders.emplace_back(std::move(sender),
                         SocketAddress(address(who), local_address(receiver).port()));
    receivers.push_back(std::move(receiver));
  }
  const sys::Loop::Watch sending = lab_host_.loop().every(500us, [&] {
    for (const auto& [sender, to] : senders) ::sendto(sender.get(), "", 0, 0, to.get(), to.size());
  });
  const auto heard = [](const sys::Fd& receiver) {
    return ::recv(receiver.get(), nullptr, 0, MSG_PEEK) == 0;
  };
  if (lab_host_.wait([&] { return std::ranges::all_of(receivers, heard); })) return {};
  return fail("the lab's uplink did not come up");
}

Status Network::within(Side side, const std::function<Status()>& body) const {
  if (side == Side::host) return body();
  if (::setns(outside_.get(), CLONE_NEWNET) != 0)
    return fail_errno("cannot enter the stand-ins' network");
  Status status = body();
  if (::setns(host_.get(), CLONE_NEWNET) != 0)
    return fail_errno("cannot return to the host's network");
  return status;
}

Result<sys::Fd> Network::socket(Side side, int family, int type, int protocol) const {
  sys::Fd made;
  ESC_TRY(within(side, [&]() -> Status {
    made = sys::Fd(::socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol));
    if (!made) return fail_errno("cannot make a socket in the lab");
    return {};
  }));
  return made;
}

Result<sys::Fd> Network::listen(Side side, int type, const SocketAddress& at) const {
  ESC_LET(sys::Fd made, socket(side, at.family(), type));
  const int on = 1;
  if (type == SOCK_STREAM) ::setsockopt(made.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  ::setsockopt(made.get(), IPPROTO_IP, IP_FREEBIND, &on, sizeof on);
  if (::bind(made.get(), at.get(), at.size()) != 0 ||
      (type == SOCK_STREAM && ::listen(made.get(), SOMAXCONN) != 0)) {
    return fail_errno("the lab cannot listen on {} port {}", at.host(), at.port());
  }
  return made;
}

bool Network::is_stand_in(const std::string& address) const {
  return std::ranges::contains(plan_, address, &Placement::address);
}

bool Network::is_hosts(const std::string& address) const {
  const auto found = std::ranges::find(plan_, address, &Placement::address);
  return found != plan_.end() && found->side == Side::host;
}

Status Network::add_address(Side side, const std::string& address) {
  return add_addresses(side, {address});
}

Status Network::add_addresses(Side side, const Strings& addresses) {
  return within(side, [&]() -> Status {
    ESC_LET(Links links, Links::open());
    for (const std::string& address : addresses) {
      const SocketAddress parsed(address);
      if (!parsed) return fail("{} is not an IP address", sys::printable(address));
      ESC_TRY(links.add_address(uplink_index(side), parsed));
    }
    return {};
  });
}

// Connecting a datagram socket sends nothing, and shows the source address that the route gives.
Result<std::string> Network::source_for(const std::string& address) const {
  const SocketAddress to(address, 1);
  ESC_LET(const sys::Fd asking, socket(Side::host, to.family(), SOCK_DGRAM));
  if (::connect(asking.get(), to.get(), to.size()) != 0) return std::string();
  return local_address(asking).host();
}

Result<Side> Network::side_of(const std::string& address) const {
  ESC_LET(const std::string source, source_for(address));
  if (source == address || source.starts_with("127.")) return Side::host;
  if (source.empty() || is_hosts(source)) return Side::outside;
  return fail("the target's own network at {} covers {}, so no stand-in can have that address",
              source, address);
}

Status Network::check_route(StandIn who) const {
  if (who == StandIn::link_local6) return {};
  ESC_LET(const std::string source, source_for(address(who)));
  if (source.empty() || is_hosts(source)) return {};  // the control finds a missing route out
  return fail(
      R"(the target's network at {} overlaps the stand-in {}; move that with "addresses": {{"{}": ...}})",
      source, address(who), term_of(who));
}

}  // namespace esc::host
