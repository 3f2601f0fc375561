#include "harness/bench/network_handshakes.h"

#include <linux/filter.h>
#include <netinet/tcp.h>

#include "harness/bench/network_datagram.h"

namespace esc::bench {
namespace {

// Keeps segments with SYN and without ACK, so that a flood of data cannot fill the queue.
Status keep_first_segments(const sys::Fd& socket, int family) {
  constexpr unsigned kFlagsAt = 13;
  constexpr unsigned kLongestHeaders = 120;
  constexpr sock_filter kPastIpHeader = BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0);
  constexpr sock_filter kAtStart = BPF_STMT(BPF_LDX | BPF_W | BPF_IMM, 0);
  std::array<sock_filter, 6> code{
      {family == AF_INET ? kPastIpHeader : kAtStart, BPF_STMT(BPF_LD | BPF_B | BPF_IND, kFlagsAt),
       BPF_STMT(BPF_ALU | BPF_AND | BPF_K, TH_SYN | TH_ACK),
       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TH_SYN, 0, 1),
       BPF_STMT(BPF_RET | BPF_K, kLongestHeaders), BPF_STMT(BPF_RET | BPF_K, 0)}};
  return set_option(socket, SOL_SOCKET, SO_ATTACH_FILTER, sock_fprog{code.size(), code.data()});
}

}  // namespace

Status Handshakes::start() {
  ESC_LET(const Network* network, bench_.service<Network>());
  for (const Side side : {Side::host, Side::outside}) {
    for (const int family : {AF_INET, AF_INET6}) {
      ESC_LET(sys::Fd made, network->socket(side, family, SOCK_RAW, IPPROTO_TCP));
      ESC_TRY(keep_first_segments(made, family));
      ESC_TRY(ask_for_destinations(made, family));
      const sys::Fd& socket = sockets_.emplace_back(std::move(made));
      watches_.push_back(
          bench_.loop().on_readable(socket.get(), [this, side, &socket] { read(side, socket); }));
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

void Handshakes::finish(const Handshake& handshake) { note(handshake, true); }

void Handshakes::note(const Handshake& handshake, bool finished) {
  constexpr std::size_t kMostHandshakes = 16384;
  if (!watched_.contains({handshake.side, handshake.port}) ||
      ignored_.contains(handshake.destination))
    return;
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

}  // namespace esc::bench
