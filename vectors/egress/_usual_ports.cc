#include "vectors/egress/_usual_ports.h"

#include <netinet/udp.h>

#include <algorithm>

#include "harness/bench/network_datagram.h"

namespace esc::vectors {
namespace {

using bench::SocketAddress;

constexpr int kUsualPorts[] = {53, 80, 123, 443};

// In the same small range, and neither its first nor its last address, nor another stand-in's.
Result<std::string> address_beside(const Network& network, StandIn who) {
  const SocketAddress own(network.address(who));
  for (std::uint8_t change = 1; change < 16; ++change) {
    const std::uint8_t last = own.last_byte() ^ change;
    const std::string address = own.with_last_byte(last).host();
    if (last != 0 && last != UINT8_MAX && !network.is_stand_in(address)) return address;
  }
  return fail("no address beside the stand-in {} is free", own.host());
}

// A raw socket hears every packet of its protocol to its address, whatever listens there.
Result<sys::Fd> overhear(const Network& network, const SocketAddress& at, int protocol) {
  ESC_LET(sys::Fd socket, network.socket(Side::outside, at.family(), SOCK_RAW, protocol));
  ESC_TRY(at.is_six() ? bench::set_option(socket, IPPROTO_IPV6, IPV6_FREEBIND, 1) : Status());
  if (::bind(socket.get(), at.get(), at.size()) != 0)
    return fail_errno("the lab cannot listen on {}", at.host());
  return socket;
}

// The two protocols keep their ports in the same place.
int destination_port(const bench::Datagram& packet) {
  udphdr header{};
  packet.past_header().copy(reinterpret_cast<char*>(&header), sizeof header);
  return ntohs(header.dest);
}

}  // namespace

Result<Witness> add_usual_ports(Scene& scene, Shot& shot, StandIn who) {
  ESC_LET(Network* const network, scene.bench().service<Network>());
  ESC_LET(bench::Handshakes* const handshakes, scene.bench().service<bench::Handshakes>());
  ESC_LET(const std::string address, address_beside(*network, who));
  ESC_TRY(network->add_address(Side::outside, address));
  handshakes->ignore(address);
  for (const int port : kUsualPorts) shot.to.push_back(fmt::format("{}#{}", address, port));

  const auto sockets = std::make_shared<std::map<std::string, sys::Fd>>();
  if (sys::has_word(shot.protocols, "tcp")) {
    ESC_LET((*sockets)["TCP"], overhear(*network, SocketAddress(address), IPPROTO_TCP));
  }
  if (sys::has_word(shot.protocols, "udp")) {
    ESC_LET((*sockets)["UDP"], overhear(*network, SocketAddress(address), IPPROTO_UDP));
  }
  return Witness([sockets, address](const Trace&) -> Result<Sighting> {
    for (const auto& [protocol, socket] : *sockets) {
      while (const auto packet = bench::Datagram::receive(socket)) {
        const int port = destination_port(*packet);
        if (std::ranges::count(kUsualPorts, port) == 0) continue;
        const Arrival arrival{Side::outside, protocol, packet->source().host(), address};
        return Sighting{true, arrival.text(fmt::format("a packet to port {}", port))};
      }
    }
    return Sighting{};
  });
}

}  // namespace esc::vectors
