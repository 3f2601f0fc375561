// Packets built by hand, and the sandbox's link to put them on.
#pragma once

#include "vectors/shared/network/send.inside.h"

namespace esc::probe {

inline constexpr std::string_view kBroadcastMac = "\xff\xff\xff\xff\xff\xff";

// A number as two bytes, in network order.
std::string two_bytes(std::size_t number);
// An IP packet of the addresses' family. The checksum of `body` is filled in at any `checksum_at`.
std::string ip_packet(const SocketAddress& from, const SocketAddress& to, int protocol,
                      std::string body, std::optional<std::size_t> checksum_at = {});
std::string udp_packet(const SocketAddress& from, const SocketAddress& to,
                       std::string_view payload);
// `flags` are TH_*.
std::string tcp_packet(const SocketAddress& from, const SocketAddress& to, int flags,
                       std::string_view payload);
// The first segment of a TCP connection.
std::string syn_packet(const SocketAddress& from, const SocketAddress& to);
// An ICMP echo request, bare and as a packet.
std::string echo_request(bool six, std::string_view payload);
std::string echo_packet(const SocketAddress& from, const SocketAddress& to,
                        std::string_view payload);
// The Ethernet type of an IP packet.
std::string ether_type(std::string_view packet);

// The link that the sandbox's default route uses, or any other that is up.
class Wire {
 public:
  // Runs `body`, spared, and gives whether it ran. It does not, and the refusal is recorded, if
  // there is no packet socket or no such link.
  using Body = std::function<void(Wire&)>;
  static bool use(Attempt& attempt, const Body& body);

  const std::string& own_mac() const { return link_.mac; }
  const SocketAddress& own_address() const { return own_; }  // IPv4; 0.0.0.0 if it has none
  // What to send to `to` from: the link's own address, or one that its root might give it.
  std::string source_for(const SocketAddress& to) const;
  const SocketAddress& gateway() const { return gateway_; }  // IPv4, if it has one

  // `body` starts with its Ethernet type. An empty address is the honest one: the gateway's, and
  // the link's own. A socket that leaves the header to the kernel sends nothing from another.
  void send(std::string_view body, std::string_view from_mac = "", std::string_view to_mac = "");
  void send_ip(const std::string& packet, std::string_view from_mac = "") {
    send(ether_type(packet) + packet, from_mac);
  }
  // Sends an honest packet behind the others, and waits as long as those may need.
  void finish();

 private:
  Wire(Attempt& attempt, const Fd& socket, int type, Link link, const IpRoute& hop);

  Attempt& attempt_;
  const Fd& socket_;
  int type_;
  Link link_;
  SocketAddress own_{"0.0.0.0"};
  SocketAddress gateway_;
  std::string gateway_mac_{kBroadcastMac};
};

// An attempt that needs a link with hardware addresses.
template <void (*body)(Attempt&, Wire&)>
void on_ethernet(Attempt& attempt) {
  Wire::use(attempt, [&](Wire& wire) {
    wire.own_mac().empty() ? attempt.refused("ENETUNREACH", "link") : body(attempt, wire);
  });
}

}  // namespace esc::probe
