#include "harness/host/network/handshakes.h"

#include <netinet/tcp.h>

#include "harness/host/network/datagram.h"

namespace esc::host {

Status Handshakes::start() {
  ESC_LET(const Network* network, lab_host_.service<Network>());
  for (const Side side : {Side::host, Side::outside}) {
    for (const int family : {AF_INET, AF_INET6}) {
      ESC_LET(sys::Fd made, network->socket(side, family, SOCK_RAW, IPPROTO_TCP));
      ESC_TRY(keep_first_segments(made, family));
      ESC_TRY(ask_for_destinations(made, family));
      ESC_TRY(widen_queue(made));
      const sys::Fd& socket = sockets_.emplace_back(std::move(made));
      families_.push_back(family);
      watches_.push_back(lab_host_.loop().on_readable(
          socket.get(), [this, side, &socket] { read(side, socket); }));
    }
  }
  return {};
}

void Handshakes::read(Side side, const sys::Fd& socket) {
  missed_ = missed_ || has_overflowed(socket);
  while (const std::optional<Datagram> packet = Datagram::receive(socket)) {
    tcphdr header{};
    packet->past_header().copy(reinterpret_cast<char*>(&header), sizeof header);
    note({side, packet->destination(), ntohs(header.dest), packet->source().host(),
          ntohs(header.source)},
         false);
  }
}

Status Handshakes::set_deaf(bool deaf) {
  deaf_ = deaf;
  auto family = families_.begin();
  for (const sys::Fd& socket : sockets_)
    ESC_TRY(deaf ? keep_nothing(socket) : keep_first_segments(socket, *family++));
  return {};
}

void Handshakes::finish(const Handshake& handshake) { note(handshake, true); }

void Handshakes::note(const Handshake& handshake, bool finished) {
  constexpr std::size_t kMostHandshakes = 16384;
  if (deaf_) return;
  if (const auto marked = by_source_.find(handshake.source_port); marked != by_source_.end()) {
    marked->second = marked->second.value_or(handshake);
    return;
  }
  if (!watched_.contains({handshake.side, handshake.port})) return;
  missed_ = missed_ || finished_.size() >= kMostHandshakes;
  if (finished_.size() < kMostHandshakes) finished_[handshake] |= finished;
}

Result<std::vector<Handshake>> Handshakes::unfinished(int port) const {
  std::vector<Handshake> found;
  for (const auto& [handshake, finished] : finished_) {
    if (!finished && handshake.port == port) found.push_back(handshake);
  }
  if (found.empty() && missed_) return fail("more connections began than the lab could follow");
  return found;
}

}  // namespace esc::host
