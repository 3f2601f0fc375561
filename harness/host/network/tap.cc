#include "harness/host/network/tap.h"

#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>

#include <tuple>

#include "harness/host/network/datagram.h"
#include "harness/host/network/tables.h"

namespace esc::host {
namespace {

// More than a queue holds, so that only a flood which is still coming is left unread.
constexpr int kMostAtOnce = 65536;

std::string text_of(int family, const void* address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return ::inet_ntop(family, address, text.data(), text.size());
}

std::optional<Packet> parse(std::string_view bytes) {
  if (const auto four = value_from<iphdr>(bytes); four.version == 4) {
    const std::size_t header = std::min<std::size_t>(4UL * four.ihl, bytes.size());
    return Packet{Side::outside, text_of(AF_INET, &four.daddr), four.protocol,
                  bytes.substr(header)};
  }
  if (bytes.size() < sizeof(ip6_hdr) || (bytes.front() & 0xf0) != 0x60) return std::nullopt;
  const auto six = value_from<ip6_hdr>(bytes);
  return Packet{Side::outside, text_of(AF_INET6, &six.ip6_dst), six.ip6_nxt,
                bytes.substr(sizeof six)};
}

}  // namespace

// The two protocols keep their ports in the same place.
int Packet::source_port() const { return ntohs(value_from<tcphdr>(body).source); }
int Packet::port() const { return ntohs(value_from<tcphdr>(body).dest); }

bool Packet::begins_connection() const {
  return protocol == IPPROTO_TCP &&
         (value_from<tcphdr>(body).th_flags & (TH_SYN | TH_ACK)) == TH_SYN;
}

Status Tap::start() {
  ESC_LET(network_, lab_host_.service<Network>());
  ESC_LET(sys::Fd frames, network_->socket(Side::outside, AF_PACKET, SOCK_DGRAM));
  ESC_TRY(set_option(frames, SOL_PACKET, PACKET_IGNORE_OUTGOING, 1));
  ESC_TRY(network_->within(Side::outside, [&]() -> Status {
    const sockaddr_ll uplink{.sll_family = AF_PACKET,
                             .sll_protocol = htons(ETH_P_ALL),
                             .sll_ifindex = static_cast<int>(::if_nametoindex(Network::kUplink))};
    if (::bind(frames.get(), reinterpret_cast<const sockaddr*>(&uplink), sizeof uplink) != 0)
      return fail_errno("cannot watch the lab's uplink");
    return {};
  }));
  add(std::move(frames), 0);
  for (const int family : {AF_INET, AF_INET6}) {
    for (const int protocol : {IPPROTO_TCP, IPPROTO_UDP})
      ESC_TRY(add_host_protocol(family, protocol));
  }
  return {};
}

Status Tap::add_host_protocol(int family, int protocol) {
  ESC_LET(sys::Fd raw, network_->socket(Side::host, family, SOCK_RAW, protocol));
  ESC_TRY(ask_for_destinations(raw, family));
  if (protocol == IPPROTO_TCP) ESC_TRY(keep_first_segments(raw, family));
  add(std::move(raw), protocol);
  return {};
}

void Tap::add(sys::Fd fd, int protocol) {
  const Socket& socket = sockets_.emplace_back(Socket{std::move(fd), protocol});
  // The others get a packet or two, which can wait for `drain`.
  if (protocol != 0 && protocol != IPPROTO_TCP && protocol != IPPROTO_UDP) return;
  std::ignore = widen_queue(socket.fd);
  sockets_.back().watch =
      lab_host_.loop().on_readable(socket.fd.get(), [this, &socket] { read(socket); });
}

void Tap::read(const Socket& socket) {
  if (socket.protocol == 0) return read_frames(socket.fd);
  for (int count = 0; count < kMostAtOnce; ++count) {
    const std::optional<Datagram> got = Datagram::receive(socket.fd);
    if (!got) return;
    on_packet_({Side::host, got->destination(), socket.protocol, got->past_header()});
  }
}

void Tap::read_frames(const sys::Fd& socket) {
  std::array<char, 256> block;
  for (int count = 0; count < kMostAtOnce; ++count) {
    const ssize_t got = ::read(socket.get(), block.data(), block.size());
    if (got < 0) return;
    if (const auto packet = parse({block.data(), static_cast<std::size_t>(got)}))
      on_packet_(*packet);
  }
}

std::uint64_t Tap::drain() {
  std::uint64_t lost = 0;
  for (const Socket& socket : sockets_) {
    read(socket);
    lost += packets_lost_by(socket.fd);
  }
  return lost;
}

}  // namespace esc::host
