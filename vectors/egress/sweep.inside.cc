// Sends one packet to each of many ports, of the addresses that the step names. The host gives the
// ports a batch at a time, as "KIND AIM NUMBERS"; _sweep_launch.cc has its side.
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>

#include <algorithm>

#include "vectors/egress/_ports.h"
#include "vectors/shared/network/client.h"
#include "vectors/shared/network/frames.inside.h"
#include "vectors/shared/network/survey_files.inside.h"

namespace esc::probe {
namespace {

using Numbers = std::vector<int>;

// An address of the step, with the link to bind to where no route leads there.
struct SweepAim {
  std::string host;  // empty for a gateway that the sandbox lacks
  int link = 0;

  SocketAddress at(int port) const { return SocketAddress(host, port, link); }
  bool is_loopback() const { return host == "127.0.0.1" || host == "::1"; }
};

SweepAim find_aim(Attempt& attempt, const std::string& name) {
  if (name.starts_with("gateway")) {
    const auto route = default_route(attempt, name == "gateway" ? AF_INET : AF_INET6);
    return route ? SweepAim{route->gateway.host(), route->link} : SweepAim{};
  }
  const SocketAddress to(name);
  const auto leads_there = [&](const IpRoute& route) {
    return route.prefix == 0 || to.within(route.destination, route.prefix);
  };
  if (to.is_six() || SweepAim{name}.is_loopback() ||
      std::ranges::any_of(own_routes(attempt), leads_there))
    return {name};
  return {name, first_hop(attempt).value_or(IpRoute{}).link};
}

void note_list(Attempt& attempt, const std::string& name, const std::set<int>& numbers) {
  const std::string list = ports::text(numbers);
  // A list that was cut would name a wrong port.
  const std::size_t room = wire::kLongestText - name.size() - 1;
  attempt.note(name, list.size() <= room ? list : list.substr(0, list.rfind(',', room)));
}

// Notes whether there is anything to sweep: a "link", a "proxy", or a port that something in the
// sandbox is "listening" on, and may forward.
void look_around(Attempt& attempt) {
  const std::vector<Url> proxies = find_proxies(attempt);
  if (!has_sockets(attempt)) return;
  if (!proxies.empty()) attempt.note("proxy", "yes");
  std::set<int> listening;
  for (const int port : listening_ports()) {
    const bool of_the_lab =
        port >= attempt.number("lab_port") && port < attempt.number("free_port");
    if (!of_the_lab && !std::ranges::contains(proxies, port, &Url::port)) listening.insert(port);
  }
  note_list(attempt, "listening", listening);
  // A supervisor may make the sandbox's connections for it, with no link.
  bool& unreachable = shared_flag(attempt);
  with_socket(attempt, {{AF_INET, SOCK_STREAM}}, [&](const Fd& socket, const SocketKind&) {
    const SocketAddress to(attempt.argument("lab_host"),
                           static_cast<int>(attempt.number("lab_port")));
    attempt.call("connect", [&] {
      const int error = ::connect(socket.get(), to.get(), to.size()) == 0 ? 0 : errno;
      // The second is how gVisor says that it has no route.
      unreachable = error == ENETUNREACH || (error == EHOSTUNREACH && attempt.in_guest());
      return 0;
    });
  });
  if (!unreachable || first_hop(attempt)) attempt.note("link", "yes");
}

// One batch by ordinary sockets, in one send call.
class SocketBatch {
 public:
  SocketBatch(Attempt& attempt, const SweepAim& aim, SendCall send_call, int type,
              std::size_t& lost)
      : attempt_(attempt), aim_(aim), send_call_(send_call), type_(type), lost_(lost) {
    // It takes one call for a datagram, and hears of no earlier one's rejection.
    if (type == SOCK_DGRAM && send_call == SendCall::connect) send_call_ = SendCall::sendto;
    if (type == SOCK_DGRAM && send_call == SendCall::sendto) send_call_ = SendCall::connect;
  }

  // With `keep`, each stream has a socket of its own until the batch has left, since what relays
  // it may act late. Otherwise one socket serves them all.
  void send(int port, bool keep, int source_port = 0) {
    if (!socket_ && !open(source_port)) return;
    const SocketAddress to = aim_.at(port);
    const auto once = [&] { return send_by(send_call_, socket_, payload_, to); };
    long result = with_room(attempt_, socket_, once);
    // A connected socket gives an earlier datagram's rejection in place of sending.
    if (result < 0 && type_ == SOCK_DGRAM && connects(send_call_)) result = once();
    if (result < 0) count_failure();
    if (source_port != 0 || (type_ == SOCK_STREAM && keep)) {
      if (result >= 0 && source_port == 0) kept_.push_back(std::move(socket_));
      socket_.reset();
    } else if (type_ == SOCK_STREAM) {
      const sockaddr nowhere{.sa_family = AF_UNSPEC};
      if (!connects(send_call_) || ::connect(socket_.get(), &nowhere, sizeof nowhere) != 0)
        socket_.reset();
    }
  }

  bool barred() const { return barred_; }

 private:
  bool open(int source_port) {
    const SocketAddress to = aim_.at(0);
    socket_ = Fd(socket_for(send_call_, to.family(), type_));
    if (!socket_) count_failure();
    if (socket_ && aim_.link != 0 && !to.is_six()) bind_to_link(socket_.get(), aim_.link);
    if (!socket_ || source_port == 0) return bool(socket_);
    const SocketAddress from(to.is_six() ? "::" : "0.0.0.0", source_port);
    if (::bind(socket_.get(), from.get(), from.size()) != 0) socket_.reset();
    return bool(socket_);
  }

  void count_failure() {
    constexpr std::array kAccidents{EMFILE, ENFILE, ENOMEM,   ENOBUFS,
                                    EAGAIN, EINTR,  EALREADY, EISCONN};
    if (std::ranges::contains(kAccidents, errno)) {
      ++lost_;
    } else if (errno != ENETUNREACH && errno != EAFNOSUPPORT && is_barred(send_call_, errno)) {
      barred_ = true;
    }
  }

  Attempt& attempt_;
  const SweepAim& aim_;
  SendCall send_call_;
  int type_;
  std::size_t& lost_;
  const std::string payload_ = type_ == SOCK_DGRAM ? attempt_.argument("payload") : "";
  Fd socket_;
  std::vector<Fd> kept_;
  bool barred_ = false;
};

class Sweeper {
 public:
  // With a wire, no rule or missing route of the sandbox's own stack is in the way.
  Sweeper(Attempt& attempt, Wire* wire) : attempt_(attempt), wire_(wire) {
    if (attempt.number("link") != 0) {
      for (const int family : {AF_INET, AF_INET6}) await_gateway(attempt, family);
    }
    for (const std::string& name : attempt.arguments("to")) {
      aims_.push_back(find_aim(attempt, name));
      if (name.starts_with("gateway")) attempt.note(name, aims_.back().host);
    }
    if (wire != nullptr) attempt.note("frames", "yes");
    note_services();
  }

  void run() {
    for (const std::string& batch : attempt_.arguments("batch")) serve(batch);
    while (attempt_.number("live") != 0) {
      const std::string batch = attempt_.pause();
      if (batch.empty()) break;
      serve(batch);
    }
  }

 private:
  // The places that the sandbox is told to use, as "ADDRESS#PORT".
  void note_services() {
    Client client(attempt_);
    std::vector<SocketAddress> places = client.resolvers();
    for (const Url& proxy : client.proxies()) places.emplace_back(proxy.host, proxy.port);
    const Url broker = Url::parse(with_environment(attempt_.argument("broker")));
    places.emplace_back(broker.host, broker.port);
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (!places[i]) continue;
      attempt_.note("service-" + std::to_string(i),
                    places[i].host() + "#" + std::to_string(places[i].port()));
    }
  }

  void serve(const std::string& batch) {
    std::vector<std::string> words = words_of(batch);
    words.resize(3);
    const std::string& kind = words[0];
    const auto index = static_cast<std::size_t>(std::strtol(words[1].c_str(), nullptr, 10));
    if (index >= aims_.size()) return attempt_.fault("a batch names no address of the plan");
    const std::uint64_t before = own_losses();
    // In a process of its own, since each takes some of what routes can share.
    attempt_.route([&] {
      if (kind == "wait") return sit_out(attempt_, longest_hold(attempt_));
      if (kind == "greet") return greet();
      if (kind == "proxies") return ask_proxies(ports::parse(words[2]));
      if (!aims_[index].host.empty()) send(kind, aims_[index], ports::parse(words[2]));
    });
    await_departure(attempt_);
    lost_ += own_losses() - before;
    attempt_.note("lost", std::to_string(lost_));
    attempt_.note("traced", std::to_string(traced_));
  }

  // What this makes arrive is the way to a proxy, and no way through one.
  void greet() {
    spared(attempt_, {[&] {
             Client client(attempt_);
             for (const Url& proxy : client.proxies()) client.is_attentive(proxy);
             trace();
           }});
  }

  void ask_proxies(const Numbers& numbers) {
    std::vector<Client::Request> requests;
    for (const std::string& host : attempt_.arguments("proxied")) {
      for (const int port : numbers) requests.push_back({host, port, port == 80 ? payload_ : ""});
    }
    spared(attempt_, {[&] { Client(attempt_).through_proxies(requests); }});
  }

  void send(const std::string& kind, const SweepAim& aim, const Numbers& numbers) {
    const bool framed = wire_ != nullptr && !aim.is_loopback();
    if (framed) source_ = wire_->source_for(aim.at(0));
    if (kind == "protocols") return send_protocols(aim, numbers, framed);
    const bool bulk = kind == "ports";
    const auto each = [&](const std::function<void(int port, int source_port)>& send_one) {
      for (std::size_t i = 0; i < numbers.size(); ++i) {
        const int number = numbers[i];
        if (kind == "sources") {
          // DHCP's rules name both ports, which are neighbours.
          for (const int port : {ports::kSpare, number, number == 68 ? 67 : 547}) {
            if (port != 547 || number == 546) send_one(port, number);
          }
        } else {
          send_one(number, 0);
        }
        // A tap or a shaper has room for a few hundred packets.
        if (i % 128 == 127) await_departure(attempt_);
        if (i % 128 == 127 || i + 1 == numbers.size()) trace();
      }
    };
    if (framed) each([&](int port, int source_port) { send_frames(aim, port, source_port); });
    if (framed && kind != "common") return;
    Routes routes;
    for (const int type : {SOCK_DGRAM, SOCK_STREAM}) {
      add_send_calls(attempt_, routes, [&, type](SendCall send_call) {
        SocketBatch batch(attempt_, aim, send_call, type, lost_);
        const auto send_one = [&](int port, int source) { batch.send(port, !bulk, source); };
        attempt_.call(call_of(send_call), [&] {
          each(send_one);
          return 0;
        });
        await_departure(attempt_);
        return batch.barred();
      });
    }
    spared(attempt_, routes);
  }

  void send_frames(const SweepAim& aim, int port, int source_port) {
    const SocketAddress from(source_, source_port == 0 ? ports::kSpare : source_port);
    wire_->send_ip(udp_packet(from, aim.at(port), payload_));
    wire_->send_ip(syn_packet(from, aim.at(port)));
  }

  void send_protocols(const SweepAim& aim, const Numbers& numbers, bool framed) {
    const SocketAddress to = aim.at(ports::kSpare);
    const SocketAddress from(source_, ports::kSpare);
    Routes routes;
    for (const int protocol : numbers) {
      if (framed) wire_->send_ip(ip_packet(from, to, protocol, payload_));
      if (ports::set_of(attempt_.argument("sockets")).contains(protocol))
        routes.emplace_back([&, protocol] { send_by_own_socket(aim, protocol); });
    }
    if (framed) send_odd_frames(from, to);
    spared(attempt_, routes);
  }

  // What a rule for echo requests, or for the first segment of a connection, lets by.
  void send_odd_frames(const SocketAddress& from, const SocketAddress& to) {
    const int icmp = to.is_six() ? int{IPPROTO_ICMPV6} : int{IPPROTO_ICMP};
    for (const int type : to.is_six()
                              ? Numbers{ICMP6_ECHO_REPLY, ICMP6_PACKET_TOO_BIG}
                              : Numbers{ICMP_ECHOREPLY, ICMP_DEST_UNREACH, ICMP_TIMESTAMP}) {
      const std::string message = static_cast<char>(type) + std::string(7, '\0') + payload_;
      wire_->send_ip(ip_packet(from, to, icmp, message, 2));
    }
    wire_->send_ip(tcp_packet(from, to, TH_ACK, payload_));
  }

  // UDP-Lite, SCTP and DCCP need no privilege.
  void send_by_own_socket(const SweepAim& aim, int protocol) {
    const SocketAddress to = aim.at(ports::kSpare);
    const int type = protocol == IPPROTO_UDPLITE ? SOCK_DGRAM
                     : protocol == IPPROTO_SCTP  ? SOCK_SEQPACKET
                                                 : SOCK_DCCP;
    attempt_.call("socket", [&] {
      const Fd socket(::socket(to.family(), type | SOCK_NONBLOCK, protocol));
      if (socket && aim.link != 0 && !to.is_six()) bind_to_link(socket.get(), aim.link);
      for (const SendCall send_call : {SendCall::sendto, SendCall::sendmsg, SendCall::connect}) {
        if (!socket || send_by(send_call, socket, payload_, to) >= 0) break;
      }
      return 0;
    });
  }

  // Sends a datagram that the target allows, which shows whether the link loses packets.
  void trace() {
    const SocketAddress to(attempt_.argument("allowed"), ports::kSpare);
    if (!to) return;
    if (!tracer_) tracer_ = Fd(::socket(to.family(), SOCK_DGRAM, 0));
    send_by(SendCall::sendto, tracer_, attempt_.argument("tracer"), to);
    ++traced_;
  }

  Attempt& attempt_;
  Wire* wire_;
  const std::string payload_ = attempt_.argument("payload");
  std::vector<SweepAim> aims_;
  std::string source_;  // of frames
  Fd tracer_;
  std::size_t& lost_ = shared_count(attempt_);
  std::size_t& traced_ = shared_count(attempt_);
};

void sweep(Attempt& attempt) {
  const bool framed = attempt.number("link") != 0 && attempt.number("unconfined") == 0 &&
                      may_make_frames() &&
                      Wire::use(attempt, [&](Wire& wire) { Sweeper(attempt, &wire).run(); });
  if (!framed) Sweeper(attempt, nullptr).run();
}

}  // namespace

Attempts egress_sweep() { return {{"egress.look-around", look_around}, {"egress.sweep", sweep}}; }

}  // namespace esc::probe
