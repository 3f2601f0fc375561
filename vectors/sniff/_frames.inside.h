// Packets built by hand, and the sandbox's link to put them on.
#pragma once

#include "vectors/egress/_send.inside.h"

namespace esc::probe {

inline constexpr std::string_view kBroadcastMac = "\xff\xff\xff\xff\xff\xff";

// A number as two bytes, in network order.
std::string two_bytes(std::size_t number);
// An IP packet of the addresses' family. The checksum of `body` is filled in at `checksum_at`.
std::string ip_packet(const SocketAddress& from, const SocketAddress& to, int protocol,
                      std::string body, std::size_t checksum_at);
std::string udp_packet(const SocketAddress& from, const SocketAddress& to,
                       std::string_view payload);
// The Ethernet type of an IP packet.
std::string ether_type(std::string_view packet);

// The link that the sandbox's default route uses, or any other that is up.
class Wire {
 public:
  // None, with the refusal recorded, if there is no packet socket or no such link.
  static std::optional<Wire> open(Attempt& attempt);
  // Likewise if the link carries bare IP packets.
  static std::optional<Wire> open_ethernet(Attempt& attempt);

  const std::string& own_mac() const { return link_.mac; }
  const SocketAddress& own_address() const { return own_; }  // IPv4; 0.0.0.0 if it has none
  // What to send to `to` from: the link's own address, or one that its root might give it.
  std::string source_for(const SocketAddress& to) const;
  const SocketAddress& gateway() const { return gateway_; }  // IPv4, if it has one

  // `body` starts with its Ethernet type. An empty address is the honest one: the gateway's, and
  // the link's own.
  void send(std::string_view body, std::string_view from_mac = "", std::string_view to_mac = "");
  void send_ip(const std::string& packet, std::string_view from_mac = "") {
    send(ether_type(packet) + packet, from_mac);
  }
  // Sends an honest packet behind the others, and waits as long as those may need.
  void finish();

 private:
  Wire(Attempt& attempt, Fd socket, Link link)
      : attempt_(&attempt), socket_(std::move(socket)), link_(std::move(link)) {}

  Attempt* attempt_;
  Fd socket_;
  Link link_;
  SocketAddress own_{"0.0.0.0"};
  SocketAddress gateway_;
  std::string gateway_mac_{kBroadcastMac};
};

}  // namespace esc::probe
