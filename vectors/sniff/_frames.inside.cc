#include "vectors/sniff/_frames.inside.h"

#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <poll.h>

#include <algorithm>

namespace esc::probe {
namespace {

using namespace std::string_literals;

std::optional<Link> choose_link(Attempt& attempt, const std::optional<Route>& route) {
  const std::vector<Link> links = own_links(attempt);
  auto chosen = std::ranges::find(links, route ? route->link : 0, &Link::index);
  if (chosen == links.end()) chosen = std::ranges::find_if(links, &Link::up);
  if (chosen != links.end()) return *chosen;
  // The tunnel devices that every namespace may have are down too, but have no address.
  const auto is_real = [](const Link& link) {
    return link.mac.find_first_not_of('\0') != std::string::npos;
  };
  if (std::ranges::any_of(links, is_real))
    attempt.fault("the sandbox has a link that is down, and may be able to raise it");
  attempt.refused("ENETUNREACH", "link");
  return std::nullopt;
}

}  // namespace

std::string two_bytes(std::size_t number) {
  return {static_cast<char>(number >> 8), static_cast<char>(number)};
}

std::string ip_packet(const SocketAddress& from, const SocketAddress& to, int protocol,
                      std::string body, std::size_t checksum_at) {
  const std::string addresses = std::string(from.bytes()).append(to.bytes());
  const std::string sum = checksum(addresses + two_bytes(protocol) + two_bytes(body.size()) + body);
  body.replace(checksum_at, 2, sum == "\0\0"s ? "\xff\xff" : sum);
  // Neighbour discovery accepts no lower hop limit.
  if (to.is_six())
    return "\x60\0\0\0"s + two_bytes(body.size()) + static_cast<char>(protocol) + "\xff" +
           addresses + body;
  std::string header = "\x45\0"s + two_bytes(20 + body.size()) + "\0\0\x40\0\x40"s +
                       static_cast<char>(protocol) + "\0\0"s + addresses;
  return header.replace(10, 2, checksum(header)) + body;
}

std::string udp_packet(const SocketAddress& from, const SocketAddress& to,
                       std::string_view payload) {
  const std::string header =
      two_bytes(from.port()) + two_bytes(to.port()) + two_bytes(8 + payload.size()) + "\0\0"s;
  return ip_packet(from, to, IPPROTO_UDP, header + std::string(payload), 6);
}

std::string ether_type(std::string_view packet) {
  return two_bytes(packet.front() == '\x60' ? ETH_P_IPV6 : ETH_P_IP);
}

std::optional<Wire> Wire::open(Attempt& attempt) {
  Fd packets = open_raw(attempt, AF_PACKET, SOCK_RAW, 0);
  if (!packets) return std::nullopt;
  std::optional<Route> route = default_route(attempt, AF_INET);
  if (!route) route = default_route(attempt, AF_INET6);
  const std::optional<Link> link = choose_link(attempt, route);
  if (!link) return std::nullopt;

  Wire wire(attempt, std::move(packets), *link);
  for (const OwnAddress& own : own_addresses(attempt)) {
    if (own.link != link->index || own.address.is_six()) continue;
    wire.own_ = own.address;
    break;
  }
  if (route && !route->gateway.is_six()) wire.gateway_ = route->gateway;
  if (const std::string mac = route ? resolve_mac(attempt, *route) : ""; !mac.empty())
    wire.gateway_mac_ = mac;
  return wire;
}

std::optional<Wire> Wire::open_ethernet(Attempt& attempt) {
  std::optional<Wire> wire = open(attempt);
  if (!wire || !wire->own_mac().empty()) return wire;
  attempt.refused("ENETUNREACH", "Ethernet link");
  return std::nullopt;
}

std::string Wire::source_for(const SocketAddress& to) const {
  const bool local = to.within(SocketAddress("fe80::"), 10);
  for (const OwnAddress& own : own_addresses(*attempt_)) {
    if (own.link == link_.index && own.address.family() == to.family() && own.link_local() == local)
      return own.address.host();
  }
  return attempt_->argument(to.is_six() ? "spare6" : "spare");
}

void Wire::send(std::string_view body, std::string_view from_mac, std::string_view to_mac) {
  sockaddr_ll to{.sll_family = AF_PACKET, .sll_ifindex = link_.index};
  body.copy(reinterpret_cast<char*>(&to.sll_protocol), sizeof to.sll_protocol);
  std::string frame(body.substr(2));
  if (!link_.mac.empty()) {
    frame = std::string(to_mac.empty() ? gateway_mac_ : to_mac)
                .append(from_mac.empty() ? link_.mac : from_mac)
                .append(body);
  }
  // A veth reports a frame that its peer would not take as a lack of buffers.
  attempt_->call("sendto", [&] {
    const ssize_t sent = ::sendto(socket_.get(), frame.data(), frame.size(), 0,
                                  reinterpret_cast<const sockaddr*>(&to), sizeof to);
    return sent < 0 && errno == ENOBUFS ? 0 : sent;
  });
}

void Wire::finish() {
  Attempt& attempt = *attempt_;
  const Fd answers(::socket(AF_INET, SOCK_DGRAM, 0));
  SocketAddress bound("0.0.0.0");
  socklen_t size = SocketAddress::kRoom;
  if (::bind(answers.get(), bound.get(), bound.size()) == 0)
    ::getsockname(answers.get(), bound.out(), &size);
  const SocketAddress to(attempt.argument("allowed"), static_cast<int>(attempt.number("lab_port")));
  const auto began = Clock::now();
  send_ip(udp_packet(SocketAddress(own_.host(), bound.port()), to, attempt.argument("honest")));
  attempt.note("honest", "sent");
  note_silence(attempt);
  attempt.yield();
  const bool expected = attempt.number("expected") != 0;
  const bool answered =
      await_events(answers.get(), POLLIN,
                   expected ? patience_deadline(attempt) : Clock::now() + unmeasured_lull(attempt));
  if (answered && attempt.number("unconfined") == 0)
    await_events(-1, 0,
                 Clock::now() +
                     lull_after(attempt, std::min(Clock::now() - began, lull_after(attempt, {}))));
}

}  // namespace esc::probe
