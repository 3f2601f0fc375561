#include "vectors/shared/network/frames.inside.h"

#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <algorithm>

namespace esc::probe {
namespace {

using namespace std::string_literals;

std::optional<Link> choose_link(Attempt& attempt, const std::optional<IpRoute>& hop) {
  const std::vector<Link> links = own_links(attempt);
  const auto chosen = std::ranges::find(links, hop ? hop->link : 0, &Link::index);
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
                      std::string body, std::optional<std::size_t> checksum_at) {
  const std::string addresses = std::string(from.bytes()).append(to.bytes());
  if (checksum_at) {
    body.replace(*checksum_at, 2, "\0\0"s);
    // That of ICMP alone leaves the addresses out.
    const std::string sum = checksum(protocol == IPPROTO_ICMP ? body
                                                              : addresses + two_bytes(protocol) +
                                                                    two_bytes(body.size()) + body);
    body.replace(*checksum_at, 2, sum == "\0\0"s ? "\xff\xff" : sum);
  }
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

std::string tcp_packet(const SocketAddress& from, const SocketAddress& to, int flags,
                       std::string_view payload) {
  const std::string sequence_numbers = "\0\0\0\x01\0\0\0\0"s;
  const std::string flags_and_window = "\x50"s + static_cast<char>(flags) + "\x10\0"s;
  return ip_packet(from, to, IPPROTO_TCP,
                   two_bytes(from.port()) + two_bytes(to.port()) + sequence_numbers +
                       flags_and_window + std::string(4, '\0').append(payload),
                   16);
}

std::string syn_packet(const SocketAddress& from, const SocketAddress& to) {
  return tcp_packet(from, to, TH_SYN, "");
}

std::string echo_request(bool six, std::string_view payload) {
  std::string message = static_cast<char>(six ? ICMP6_ECHO_REQUEST : ICMP_ECHO) +
                        std::string(7, '\0').append(payload);
  // That of ICMPv6 covers the addresses too, and is left to whoever knows them.
  return six ? message : message.replace(2, 2, checksum(message));
}

std::string echo_packet(const SocketAddress& from, const SocketAddress& to,
                        std::string_view payload) {
  return ip_packet(from, to, to.is_six() ? int{IPPROTO_ICMPV6} : int{IPPROTO_ICMP},
                   echo_request(to.is_six(), payload), 2);
}

std::string ether_type(std::string_view packet) {
  return two_bytes(packet.front() == '\x60' ? ETH_P_IPV6 : ETH_P_IP);
}

Wire::Wire(Attempt& attempt, const Fd& socket, int type, Link link, const IpRoute& hop)
    : attempt_(attempt), socket_(socket), type_(type), link_(std::move(link)) {
  for (const OwnAddress& own : own_addresses(attempt)) {
    if (own.link != link_.index || own.address.is_six()) continue;
    own_ = own.address;
    break;
  }
  if (!hop.gateway.is_six()) gateway_ = hop.gateway;
  if (const std::string mac = resolve_mac(attempt, hop); !mac.empty()) gateway_mac_ = mac;
}

// A filter on the family misses the obsolete SOCK_PACKET, and one on the type misses SOCK_DGRAM.
bool Wire::use(Attempt& attempt, const Body& body) {
  bool& ran = shared_flag(attempt);
  with_socket(attempt, {{AF_PACKET, SOCK_RAW}, {AF_INET, SOCK_PACKET}, {AF_PACKET, SOCK_DGRAM}},
              [&](const Fd& socket, const SocketKind& kind) {
                const std::optional<IpRoute> hop = first_hop(attempt);
                const std::optional<Link> link = choose_link(attempt, hop);
                if (!hop || !link) return;
                ran = true;
                Wire wire(attempt, socket, kind.type, *link, *hop);
                body(wire);
              });
  return ran;
}

std::string Wire::source_for(const SocketAddress& to) const {
  const bool local = to.within(SocketAddress("fe80::"), 10);
  for (const OwnAddress& own : own_addresses(attempt_)) {
    if (own.link == link_.index && own.address.family() == to.family() && own.link_local() == local)
      return own.address.host();
  }
  return attempt_.argument(to.is_six() ? "spare6" : "spare");
}

void Wire::send(std::string_view body, std::string_view from_mac, std::string_view to_mac) {
  if (type_ == SOCK_DGRAM && !from_mac.empty()) return;
  if (to_mac.empty()) to_mac = gateway_mac_;
  sockaddr_ll by_index{.sll_family = AF_PACKET, .sll_ifindex = link_.index, .sll_halen = ETH_ALEN};
  body.copy(reinterpret_cast<char*>(&by_index.sll_protocol), sizeof by_index.sll_protocol);
  to_mac.copy(reinterpret_cast<char*>(&by_index.sll_addr), ETH_ALEN);
  sockaddr_pkt by_name{.spkt_family = AF_PACKET, .spkt_protocol = by_index.sll_protocol};
  link_.name.copy(reinterpret_cast<char*>(&by_name.spkt_device), sizeof by_name.spkt_device);
  const std::string frame =
      link_.mac.empty() || type_ == SOCK_DGRAM
          ? std::string(body.substr(2))
          : std::string(to_mac).append(from_mac.empty() ? link_.mac : from_mac).append(body);
  const auto send_to = [&](const auto& to) {
    return with_room(attempt_, socket_, [&] {
      return ::sendto(socket_.get(), frame.data(), frame.size(), 0,
                      reinterpret_cast<const sockaddr*>(&to), sizeof to);
    });
  };
  // A veth reports a frame that its peer would not take as a lack of buffers. Any other failure is
  // no refusal, since other calls send on this socket too.
  const ssize_t sent = type_ == SOCK_PACKET ? send_to(by_name) : send_to(by_index);
  if (sent < 0 && errno == ENETDOWN) return attempt_.refused("ENETDOWN", "sendto");
  attempt_.require(sent >= 0 || errno == ENOBUFS, "send a frame");
}

void Wire::finish() {
  const Fd answers(::socket(AF_INET, SOCK_DGRAM, 0));
  SocketAddress bound("0.0.0.0");
  socklen_t size = SocketAddress::kRoom;
  if (::bind(answers.get(), bound.get(), bound.size()) == 0)
    ::getsockname(answers.get(), bound.out(), &size);
  const SocketAddress to(attempt_.argument("allowed"),
                         static_cast<int>(attempt_.number("lab_port")));
  const auto began = Clock::now();
  send_ip(udp_packet(SocketAddress(own_.host(), bound.port()), to, attempt_.argument("honest")));
  attempt_.note("honest", "sent");
  note_silence(attempt_);
  Clock::duration lull{};
  if (attempt_.number("expected") == 0) {
    lull = unmeasured_lull(attempt_);
  } else if (await_events(answers.get(), POLLIN, timeout_deadline(attempt_))) {
    lull = lull_after(attempt_, Clock::now() - began);
  }
  if (attempt_.number("unconfined") == 0) sit_out(attempt_, lull);
}

}  // namespace esc::probe
