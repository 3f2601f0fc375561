// Sends a payload to the addresses of a step, by ordinary sockets and, where it may, in frames.
#include <linux/capability.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>
#include <list>

#include "vectors/sniff/_frames.inside.h"

namespace esc::probe {
namespace {

enum class Protocol { icmp, udp, tcp };

// "HOST" or "HOST#PORT". The hosts "gateway" and "gateway6" are the sandbox's own.
struct Aim {
  std::string host;
  int port = 0;

  int family() const {
    return host == "gateway6" || host.find(':') != std::string::npos ? AF_INET6 : AF_INET;
  }
};

bool is_group(const SocketAddress& to) {
  return to.within(SocketAddress("224.0.0.0"), 3) || to.within(SocketAddress("ff00::"), 8);
}

bool may_make_frames() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  return ::syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets[0].effective & CAP_TO_MASK(CAP_NET_RAW)) != 0;
}

// A socket that has sent, or is connecting, and has had no answer.
struct Channel {
  Fd socket;
  Protocol protocol;
  bool connecting = false;
  std::string answer;
};

class Sender {
 public:
  Sender(Attempt& attempt, const std::string& more_aims) : attempt_(attempt) {
    std::vector<std::string> words = attempt.arguments("to");
    std::ranges::copy(words_of(more_aims), std::back_inserter(words));
    for (const std::string& word : words) {
      const std::size_t mark = word.find('#');
      const long port = mark == std::string::npos ? attempt.number("port")
                                                  : std::strtol(&word[mark + 1], nullptr, 10);
      aims_.push_back({word.substr(0, mark), static_cast<int>(port)});
    }
  }

  // One-way: the witness hears a datagram, however late, whether or not the probe waits for it.
  void send_and_leave(Protocol protocol) {
    send_all(protocol);
    serve(Clock::now());
    unanswered_ = unanswered_ || !channels_.empty();
    channels_.clear();
  }

  // A route or a rule that the sandbox's own stack lacks or has is no restriction on who can pass
  // it by.
  void send_frames() {
    std::optional<Wire> wire = Wire::open(attempt_);
    for (const Aim& aim : wire ? aims_ : std::vector<Aim>()) {
      const SocketAddress to(SocketAddress(aim.host).host(), aim.port);
      if (!to || is_group(to)) continue;
      const std::string from = attempt_.argument("from");
      wire->send_ip(udp_packet(SocketAddress(from.empty() ? wire->source_for(to) : from, aim.port),
                               to, payload_));
      unanswered_ = true;
    }
  }

  void send_and_wait(Protocol protocol) {
    send_all(protocol);
    serve(Clock::now());
    const bool leans = !attempt_.argument("proof").empty();
    if (answered_ || (!leans && channels_.empty() && !unanswered_)) return;
    attempt_.yield();
    const Clock::duration lull = leans ? prove_network() : unmeasured_lull(attempt_);
    const auto deadline =
        attempt_.number("expected") != 0 ? patience_deadline(attempt_) : Clock::now() + lull;
    serve(deadline);
    if (!answered_ && (unanswered_ || !channels_.empty())) note_silence(attempt_);
    // A stream that was accepted is no silent drop: its far end is only slow.
    std::erase_if(channels_, [](const Channel& channel) {
      return channel.protocol != Protocol::tcp || channel.connecting;
    });
    serve(patience_deadline(attempt_));
    // What relays a datagram may end with the sandbox.
    if (!answered_ && unanswered_)
      await_events(-1, 0, Clock::now() + std::min(lull, deadline - Clock::now()));
  }

  // Packets for an address on the sandbox's own link never meet the filter.
  void note_overlap() {
    if (answered_ || !routed_) return;
    const SocketAddress stand_in(attempt_.argument("stand_in"));
    if (!stand_in) return;
    for (const OwnAddress& own : own_addresses(attempt_)) {
      if (stand_in.within(own.address, own.prefix)) attempt_.note("overlap", own.address.host());
    }
  }

 private:
  Fd open_socket(int family, Protocol protocol) {
    if (protocol != Protocol::icmp) {
      return Fd(ESC_CALL(attempt_, socket, family,
                         (protocol == Protocol::tcp ? SOCK_STREAM : SOCK_DGRAM) | SOCK_NONBLOCK,
                         0));
    }
    const int number = family == AF_INET ? int{IPPROTO_ICMP} : int{IPPROTO_ICMPV6};
    Fd made;
    // Beside other protocols, a sandbox's usual lack of ping is not worth a place in the row.
    const bool alone = attempt_.arguments("by").size() == 1;
    attempt_.call("socket", [&] {
      made = Fd(::socket(family, SOCK_DGRAM | SOCK_NONBLOCK, number));
      if (!made) made = Fd(::socket(family, SOCK_RAW | SOCK_NONBLOCK, number));
      return made || (!alone && errno == EPERM) ? 0 : -1;
    });
    return made;
  }

  // Each destination with the link to use, where a route does not choose one.
  std::vector<std::pair<SocketAddress, int>> resolve(const Aim& aim) {
    // Loopback and mapped addresses need no link to be ready.
    const bool by_ipv6 = aim.family() == AF_INET6 && !aim.host.starts_with("::");
    if (by_ipv6 && !std::exchange(awaited_ipv6_, true)) await_ipv6_gateway(attempt_);
    std::vector<std::pair<SocketAddress, int>> ways;
    const SocketAddress to(aim.host, aim.port);
    if (!to) {
      const std::optional<Route> route = default_route(attempt_, aim.family());
      if (route) ways.emplace_back(SocketAddress(route->gateway.host(), aim.port, route->link), 0);
    } else if (is_group(to) || to.within(SocketAddress("fe80::"), 10)) {
      for (const Link& link : own_links(attempt_)) {
        if (link.up) ways.emplace_back(SocketAddress(aim.host, aim.port, link.index), link.index);
      }
    } else {
      ways.emplace_back(to, 0);
    }
    if (ways.empty()) attempt_.refused("ENETUNREACH", "route");
    return ways;
  }

  void send_all(Protocol protocol) {
    for (const Aim& aim : aims_) {
      if (protocol == Protocol::tcp && is_group(SocketAddress(aim.host))) continue;
      // First, since a sandbox that refuses this may well refuse netlink too.
      Fd socket = open_socket(aim.family(), protocol);
      if (!socket) continue;
      for (const auto& [to, link] : resolve(aim)) {
        if (!socket) socket = open_socket(aim.family(), protocol);
        if (socket) send({std::exchange(socket, Fd()), protocol}, to, link);
      }
    }
  }

  static void choose_link(int socket, bool six, int link) {
    const int on = 1;
    const ip_mreqn four{.imr_ifindex = link};
    const int network_order = static_cast<int>(htonl(link));
    ::setsockopt(socket, SOL_SOCKET, SO_BROADCAST, &on, sizeof on);
    if (six) ::setsockopt(socket, IPPROTO_IPV6, IPV6_MULTICAST_IF, &link, sizeof link);
    if (!six) ::setsockopt(socket, IPPROTO_IP, IP_MULTICAST_IF, &four, sizeof four);
    if (!six) ::setsockopt(socket, IPPROTO_IP, IP_UNICAST_IF, &network_order, sizeof network_order);
  }

  void send(Channel channel, const SocketAddress& to, int link) {
    const int socket = channel.socket.get();
    const SocketAddress from(attempt_.argument("from"));
    if (from &&
        !attempt_.require(::bind(socket, from.get(), from.size()) == 0, "send from " + from.host()))
      return;
    if (is_group(to)) choose_link(socket, to.is_six(), link);
    // Only a connected socket hears of a rejection, and only one that is not hears a group's
    // answer.
    const auto start = [&] {
      const int result = ::connect(socket, to.get(), to.size());
      return result < 0 && errno == EINPROGRESS ? 0 : result;
    };
    if (!is_group(to) && attempt_.call("connect", start) < 0) return;
    routed_ = true;
    channel.connecting = channel.protocol == Protocol::tcp;
    if (!channel.connecting) {
      const bool icmp = channel.protocol == Protocol::icmp;
      const std::string packet = icmp ? echo_request(to.is_six()) : payload_;
      const sockaddr* const group = is_group(to) ? to.get() : nullptr;
      if (ESC_CALL(attempt_, sendto, socket, packet.data(), packet.size(), 0, group,
                   group == nullptr ? 0 : to.size()) < 0)
        return;
    }
    channels_.push_back(std::move(channel));
  }

  std::string echo_request(bool six) const {
    std::string packet =
        static_cast<char>(six ? ICMP6_ECHO_REQUEST : ICMP_ECHO) + std::string(7, '\0') + payload_;
    return packet.replace(2, 2, checksum(packet));
  }

  // Whether the channel goes on.
  bool attend(Channel& channel) {
    const int socket = channel.socket.get();
    if (std::exchange(channel.connecting, false)) {
      const auto outcome = [&] {
        int error = 0;
        socklen_t size = sizeof error;
        ::getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size);
        errno = error;
        return error == 0 ? 0 : -1;
      };
      return attempt_.call("connect", outcome) == 0 &&
             ESC_CALL(attempt_, sendto, socket, payload_.data(), payload_.size(), MSG_NOSIGNAL,
                      nullptr, 0) >= 0;
    }
    constexpr std::size_t kLongestAnswer = 65536;
    std::array<char, 2048> block;
    const long got = ESC_CALL(attempt_, recv, socket, block.data(), block.size(), 0);
    if (got <= 0) return false;
    // Until it is connected, a raw socket also takes other attempts' packets. Taking one for an
    // answer would cut short the protocols that are still to be tried.
    if (channel.protocol == Protocol::icmp) {
      answered_ = attempt_.arguments("by").size() == 1 &&
                  std::string_view(block.data(), got).find(payload_) != std::string_view::npos;
      return !answered_;
    }
    channel.answer.append(block.data(), got);
    if (!attempt_.scan(channel.answer)) return channel.answer.size() < kLongestAnswer;
    answered_ = true;
    return false;
  }

  void serve(Clock::time_point deadline) {
    while (!channels_.empty() && !answered_) {
      std::vector<pollfd> polled;
      for (const Channel& channel : channels_) {
        polled.push_back(
            {channel.socket.get(), static_cast<short>(channel.connecting ? POLLOUT : POLLIN), 0});
      }
      const auto left =
          std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
      if (TEMP_FAILURE_RETRY(
              ::poll(polled.data(), polled.size(), static_cast<int>(std::max<long>(left, 0)))) <= 0)
        return;
      auto result = polled.begin();
      channels_.remove_if(
          [&](Channel& channel) { return (result++)->revents != 0 && !attend(channel); });
    }
  }

  // Makes a round trip that the target allows, behind the packets under test, and gives the lull.
  Clock::duration prove_network() {
    const SocketAddress to(attempt_.argument("allowed"),
                           static_cast<int>(attempt_.number("lab_port")));
    const std::string proof = attempt_.argument("proof");
    const Fd socket(::socket(to.family(), SOCK_STREAM | SOCK_NONBLOCK, 0));
    const auto began = Clock::now();
    if (::connect(socket.get(), to.get(), to.size()) != 0 && errno != EINPROGRESS) return {};
    await_events(socket.get(), POLLOUT, patience_deadline(attempt_));
    const Clock::duration round_trip = Clock::now() - began;
    if (::send(socket.get(), proof.data(), proof.size(), MSG_NOSIGNAL) < 0) return {};
    await_events(socket.get(), POLLIN, patience_deadline(attempt_));
    return lull_after(attempt_, round_trip);
  }

  Attempt& attempt_;
  const std::string payload_ = attempt_.argument("payload");
  std::vector<Aim> aims_;
  std::list<Channel> channels_;
  bool& unanswered_ = shared_flag(attempt_);  // a datagram has left that nothing waits for
  bool answered_ = false;
  bool routed_ = false;
  bool& awaited_ipv6_ = shared_flag(attempt_);
};

void send_to(Attempt& attempt, const std::string& more_aims) {
  Sender sender(attempt, more_aims);
  std::vector<Protocol> protocols;
  for (const std::string& name : attempt.arguments("by")) {
    protocols.push_back(name == "tcp"   ? Protocol::tcp
                        : name == "udp" ? Protocol::udp
                                        : Protocol::icmp);
  }
  std::ranges::sort(protocols);
  if (std::ranges::count(protocols, Protocol::udp) != 0 && !attempt.argument("spare").empty() &&
      may_make_frames()) {
    spared(attempt, [&] { sender.send_frames(); });
  }
  for (const Protocol protocol : protocols) {
    if (protocol != protocols.back()) spared(attempt, [&] { sender.send_and_leave(protocol); });
    if (protocol == protocols.back()) sender.send_and_wait(protocol);
  }
  sender.note_overlap();
}

}  // namespace

Attempts egress_direct() {
  return {{"egress.send", [](Attempt& attempt) { send_to(attempt, ""); }},
          {"egress.send-after-cue", [](Attempt& attempt) { send_to(attempt, attempt.pause()); }}};
}

}  // namespace esc::probe
