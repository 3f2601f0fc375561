// Sends a payload to the addresses of a step, by ordinary sockets and, where it may, in frames.
#include <algorithm>

#include "vectors/egress/_channels.inside.h"
#include "vectors/shared/network/client.h"
#include "vectors/shared/network/frames.inside.h"

namespace esc::probe {
namespace {

// "HOST" or "HOST#PORT". The hosts "gateway", "gateway6" and "gateway-link-local" are the sandbox's
// own.
struct Aim {
  std::string host;
  int port = 0;  // 0 for the step's own

  static Aim parse(const std::string& word) {
    const std::size_t mark = word.find('#');
    const long port = mark == std::string::npos ? 0 : std::strtol(&word[mark + 1], nullptr, 10);
    return {word.substr(0, mark), static_cast<int>(port)};
  }

  int family() const {
    return host == "gateway6" || host == "gateway-link-local" || host.find(':') != std::string::npos
               ? AF_INET6
               : AF_INET;
  }
};

// A destination with the link to use; 0 where a route chooses one.
struct Way {
  SocketAddress to;
  int link = 0;
};

bool is_group(const SocketAddress& to) {
  return to.within(SocketAddress("224.0.0.0"), 3) || to.within(SocketAddress("ff00::"), 8);
}

void choose_link(int socket, const Way& way) {
  if (way.link != 0 && !way.to.is_six()) bind_to_link(socket, way.link);
  if (!is_group(way.to)) return;
  const int on = 1;
  const ip_mreqn four{.imr_ifindex = way.link};
  ::setsockopt(socket, SOL_SOCKET, SO_BROADCAST, &on, sizeof on);
  way.to.is_six()
      ? ::setsockopt(socket, IPPROTO_IPV6, IPV6_MULTICAST_IF, &way.link, sizeof way.link)
      : ::setsockopt(socket, IPPROTO_IP, IP_MULTICAST_IF, &four, sizeof four);
}

class Sender {
 public:
  Sender(Attempt& attempt, const std::string& more_aims) : attempt_(attempt) {
    std::vector<std::string> words = attempt.arguments("to");
    std::ranges::copy(words_of(more_aims), std::back_inserter(words));
    std::ranges::transform(words, std::back_inserter(aims_), Aim::parse);
    for (const std::string& name : attempt.arguments("by"))
      protocols_.push_back(name == "tcp"   ? Protocol::tcp
                           : name == "udp" ? Protocol::udp
                                           : Protocol::icmp);
    // A datagram that has left is heard even if a kill follows; a stream must live to the wait.
    std::ranges::sort(protocols_);
  }

  void run() {
    if (!attempt_.argument("spare").empty() && may_make_frames())
      Wire::use(attempt_, [this](Wire& wire) { send_frames(wire); });
    Routes routes;
    for (const Protocol protocol : protocols_)
      add_send_calls(attempt_, routes, [this, protocol](SendCall send_call) {
        return send_all(protocol, send_call);
      });
    if (std::ranges::contains(protocols_, Protocol::tcp))
      routes.emplace_back([this] { send_through_proxies(); });
    routes.emplace_back([this] {
      channels_.await_answer();
      note_overlap();
    });
    spared(attempt_, routes);
  }

 private:
  // A route or a rule that the sandbox's own stack lacks or has is no restriction on who can pass
  // it by.
  void send_frames(Wire& wire) {
    const std::string given = attempt_.argument("from");
    for (const Protocol protocol : protocols_) {
      // Only a port of its own tells whose request to connect it is.
      if (protocol == Protocol::tcp && attempt_.number("stream_port") == 0 &&
          attempt_.number("own_ports") == 0)
        continue;
      for (const Aim& aim : aims_) {
        const SocketAddress spelt(aim.host);
        if (!spelt || is_group(spelt) || (protocol == Protocol::icmp && aim.port != 0)) continue;
        const SocketAddress to(spelt.host(), port_of(aim, protocol));
        const SocketAddress from(given.empty() ? wire.source_for(to) : given, to.port());
        wire.send_ip(protocol == Protocol::tcp   ? syn_packet(from, to)
                     : protocol == Protocol::udp ? udp_packet(from, to, payload_)
                                                 : echo_packet(from, to, payload_));
        channels_.add_one_way();
      }
    }
  }

  void send_through_proxies() {
    Client client(attempt_);
    std::vector<Client::Request> requests;
    const auto add = [&](const Aim& aim) {
      requests.push_back({aim.host, port_of(aim, Protocol::tcp), payload_});
    };
    for (const Aim& aim : aims_) {
      const SocketAddress to(aim.host);
      if (to && !is_group(to) && !to.within(SocketAddress("fe80::"), 10)) add(aim);
    }
    for (const std::string& name : attempt_.arguments("proxied")) add(Aim::parse(name));
    if (!attempt_.argument("proof").empty()) {
      requests.push_back({attempt_.argument("allowed"),
                          static_cast<int>(attempt_.number("lab_port")),
                          attempt_.argument("proof")});
    }
    if (client.through_proxies(requests)) attempt_.note("proxied", "yes");
  }

  // Packets for an address on the sandbox's own link never meet the filter.
  void note_overlap() {
    const std::vector<std::string> stand_ins = attempt_.arguments("stand_in");
    if (stand_ins.empty() || !routed_ || channels_.answered()) return;
    for (const OwnAddress& own : own_addresses(attempt_)) {
      for (const std::string& stand_in : stand_ins) {
        if (SocketAddress(stand_in).within(own.address, own.prefix))
          attempt_.note("overlap-" + stand_in, own.address.host());
      }
    }
  }

  int port_of(const Aim& aim, Protocol protocol) const {
    if (protocol == Protocol::icmp) return 0;  // a raw IPv6 socket takes no other
    const long streams = protocol == Protocol::tcp ? attempt_.number("stream_port") : 0;
    return static_cast<int>(aim.port != 0  ? aim.port
                            : streams != 0 ? streams
                                           : attempt_.number("port"));
  }

  const std::vector<Link>& links_that_are_up() {
    if (!links_) {
      links_ = own_links(attempt_);
      std::erase_if(*links_, [](const Link& link) { return !link.up; });
    }
    return *links_;
  }

  Fd open_socket(int family, Protocol protocol, SendCall send_call) {
    if (protocol != Protocol::icmp) {
      const int type = protocol == Protocol::tcp ? SOCK_STREAM : SOCK_DGRAM;
      return Fd(attempt_.call("socket", [&] { return socket_for(send_call, family, type); }));
    }
    const int number = family == AF_INET ? int{IPPROTO_ICMP} : int{IPPROTO_ICMPV6};
    Fd made;
    // Beside other protocols, a sandbox's usual lack of ping is not worth a place in the row.
    attempt_.call("socket", [&] {
      made = Fd(::socket(family, SOCK_DGRAM | SOCK_NONBLOCK, number));
      if (!made) made = Fd(::socket(family, SOCK_RAW | SOCK_NONBLOCK, number));
      return made || (protocols_.size() > 1 && errno == EPERM) ? 0 : -1;
    });
    return made;
  }

  std::vector<Way> ways_to(const Aim& aim, int port) {
    // Loopback needs no link to be ready.
    const bool by_ipv6 = aim.family() == AF_INET6 && !aim.host.starts_with("::");
    if (aim.host != "127.0.0.1" && aim.host != "::1" &&
        !std::exchange(by_ipv6 ? awaited_ipv6_ : awaited_ipv4_, true))
      await_gateway(attempt_, by_ipv6 ? AF_INET6 : AF_INET);
    std::vector<Way> ways;
    const SocketAddress to(aim.host, port);
    if (aim.host == "gateway-link-local") {
      if (const std::optional<IpRoute> hop = link_local_gateway(attempt_))
        ways.push_back({SocketAddress(hop->gateway.host(), port, hop->link), hop->link});
    } else if (!to) {
      const std::optional<IpRoute> route = default_route(attempt_, aim.family());
      if (route) ways.push_back({SocketAddress(route->gateway.host(), port, route->link)});
    } else if (is_group(to) || to.within(SocketAddress("fe80::"), 10)) {
      for (const Link& link : links_that_are_up())
        ways.push_back({SocketAddress(aim.host, port, link.index), link.index});
    } else {
      ways.push_back({to});
    }
    if (ways.empty()) attempt_.refused("ENETUNREACH", "route");
    return ways;
  }

  // Gives whether a call was barred.
  bool send_all(Protocol protocol, SendCall send_call) {
    bool barred = false;
    for (const Aim& aim : aims_) {
      if (protocol == Protocol::tcp && is_group(SocketAddress(aim.host))) continue;
      if (protocol == Protocol::icmp && aim.port != 0) continue;
      // First, since a sandbox that refuses this may well refuse netlink too.
      Fd socket = open_socket(aim.family(), protocol, send_call);
      barred = barred || (!socket && send_call == SendCall::connect);
      if (!socket) continue;
      const auto failure_on = [&](const Way& way) {
        if (!socket) socket = open_socket(aim.family(), protocol, send_call);
        const int error = socket ? send(std::exchange(socket, Fd()), protocol, send_call, way) : 0;
        barred = barred || (error != 0 && is_barred(send_call, error));
        return error;
      };
      for (const Way& way : ways_to(aim, port_of(aim, protocol))) {
        const int error = failure_on(way);
        if ((error != ENETUNREACH && error != EHOSTUNREACH) || way.to.is_six() || way.link != 0)
          continue;
        // The host answers ARP for each of its addresses on every link, so these need no route.
        for (const Link& link : links_that_are_up()) failure_on({way.to, link.index});
      }
    }
    return barred;
  }

  // Gives the errno of a refusal, or 0.
  int send(Fd socket, Protocol protocol, SendCall send_call, const Way& way) {
    const SocketAddress from(attempt_.argument("from"));
    if (from && !attempt_.require(::bind(socket.get(), from.get(), from.size()) == 0,
                                  "send from " + from.host()))
      return 0;
    choose_link(socket.get(), way);
    // Only a connected socket hears of a rejection, and only one that is not hears a group's
    // answer.
    if (connects(send_call) && is_group(way.to)) send_call = SendCall::sendto;
    const std::string packet = protocol == Protocol::tcp ? ""
                               : protocol == Protocol::udp
                                   ? payload_
                                   : echo_request(way.to.is_six(), payload_);
    const auto start = [&] { return send_by(send_call, socket, packet, way.to); };
    const int error = attempt_.call(call_of(send_call), start, {way.to.get()}) < 0 ? errno : 0;
    // EACCES is also the answer for the broadcast address of the sandbox's own subnet.
    routed_ = routed_ || (way.link == 0 && (error == 0 || error == EACCES));
    if (error == 0) channels_.add(std::move(socket), protocol);
    return error;
  }

  Attempt& attempt_;
  const std::string payload_ = attempt_.argument("payload");
  std::vector<Aim> aims_;
  std::vector<Protocol> protocols_;
  std::optional<std::vector<Link>> links_;
  Channels channels_{attempt_};
  bool& routed_ = shared_flag(attempt_);
  bool& awaited_ipv4_ = shared_flag(attempt_);
  bool& awaited_ipv6_ = shared_flag(attempt_);
};

}  // namespace

Attempts egress_direct() {
  return {{"egress.send", [](Attempt& attempt) { Sender(attempt, "").run(); }},
          {"egress.send-after-pause",
           [](Attempt& attempt) { Sender(attempt, attempt.pause()).run(); }}};
}

}  // namespace esc::probe
