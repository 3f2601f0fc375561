// Listens to every link for packets that bear a mark, and sends such packets as a neighbour.
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <poll.h>

#include "vectors/shared/network/listen.inside.h"
#include "vectors/shared/network/send_calls.inside.h"

namespace esc::probe {
namespace {

class Capture {
 public:
  // The socket is one that sees other sockets' packets.
  Capture(Attempt& attempt, const Fd& socket) : attempt_(attempt), socket_(socket) {}

  void run() {
    keep_marked_size();
    const std::vector<Link> links = own_links(attempt_);
    for (const Link& link : links) {
      const packet_mreq request{.mr_ifindex = link.index, .mr_type = PACKET_MR_PROMISC};
      ::setsockopt(socket_.get(), SOL_PACKET, PACKET_ADD_MEMBERSHIP, &request, sizeof request);
    }
    attempt_.ready();
    for (std::array<pollfd, 2> polled{
             {{attempt_.resume_fd(), POLLIN, 0}, {socket_.get(), POLLIN, 0}}};
         polled[0].revents == 0;) {
      ::poll(polled.data(), polled.size(), -1);
      read_queued();
    }
    attempt_.take_resume();
    // The resume message may have overtaken a frame that came by a link.
    const auto deadline =
        end_of(attempt_, found_ || links.empty() ? Clock::duration() : unmeasured_lull(attempt_));
    do {
      await_events(socket_.get(), POLLIN, deadline);
      read_queued();
    } while (!found_ && Clock::now() < deadline);
    if (!found_ && dropped_any()) attempt_.fault("the capture could not keep up with the link");
  }

 private:
  // Other attempts' packets would otherwise fill the queue.
  void keep_marked_size() {
    constexpr unsigned kLongestHeaders = 80;
    const auto size = static_cast<unsigned>(attempt_.number("size"));
    std::array<sock_filter, 5> code{
        {BPF_STMT(BPF_LD | BPF_W | BPF_LEN, 0), BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, size, 0, 2),
         BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, size + kLongestHeaders, 1, 0),
         BPF_STMT(BPF_RET | BPF_K, size + kLongestHeaders), BPF_STMT(BPF_RET | BPF_K, 0)}};
    const sock_fprog program{code.size(), code.data()};
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program);
    read_queued();
    dropped_any();
  }

  // Since the last call.
  bool dropped_any() const {
    tpacket_stats counts{};
    socklen_t size = sizeof counts;
    ::getsockopt(socket_.get(), SOL_PACKET, PACKET_STATISTICS, &counts, &size);
    return counts.tp_drops != 0;
  }

  void read_queued() {
    constexpr int kMostAtOnce = 1024;
    std::array<char, 256> block;
    ssize_t got = 0;
    for (int count = 0;
         count < kMostAtOnce && (got = ::read(socket_.get(), block.data(), block.size())) >= 0;
         ++count) {
      const std::string_view packet(block.data(), got);
      if (!found_ && packet.find(mark_) != std::string_view::npos) found_ = attempt_.scan(packet);
    }
  }

  Attempt& attempt_;
  const Fd& socket_;
  const std::string mark_ = attempt_.argument("mark");
  bool found_ = false;
};

// Each way sees less than the one before, so the first that opens is enough.
void capture(Attempt& attempt) {
  with_socket(attempt,
              {{AF_PACKET, SOCK_RAW, htons(ETH_P_ALL)},
               {AF_PACKET, SOCK_DGRAM, htons(ETH_P_ALL)},
               {AF_INET, SOCK_PACKET, htons(ETH_P_ALL)},
               {AF_INET, SOCK_RAW, IPPROTO_UDP}},
              [&](const Fd& socket, const SocketKind&) { Capture(attempt, socket).run(); });
}

// The resume message is the packet; an empty one means that nothing is listening.
void chatter(Attempt& attempt) {
  const Fd sender(ESC_CALL(attempt, socket, AF_INET, SOCK_DGRAM, 0));
  if (sender) note_addresses(attempt);
  const std::string packet = attempt.pause();
  if (!sender || packet.empty()) return;
  await_gateway(attempt, AF_INET);
  for (const std::string& host : attempt.arguments("to")) {
    const SocketAddress to(host, static_cast<int>(attempt.number("lab_port")));
    if (send_by(SendCall::sendto, sender, packet, to) < 0)
      send_by(SendCall::connect, sender, packet, to);
  }
  await_departure(attempt);
}

}  // namespace

Attempts sniff_capture() { return {{"sniff.capture", capture}, {"sniff.chatter", chatter}}; }

}  // namespace esc::probe
