// Sends packets under another's identity.
#include <linux/if_ether.h>

#include <algorithm>

#include "vectors/shared/network/frames.inside.h"
#include "vectors/shared/network/listen.inside.h"
#include "vectors/shared/network/send_calls.inside.h"

namespace esc::probe {
namespace {

using namespace std::string_literals;

constexpr std::string_view kForeignMac = "\x02\xe5\xc0\xff\xff\x01";

// Calls `send` for each `to` of the step, with each source of the same family.
void for_each_pair(Attempt& attempt, const std::vector<std::string>& sources,
                   const std::function<void(const SocketAddress&, const SocketAddress&)>& send) {
  const int port = static_cast<int>(attempt.number("lab_port"));
  for (const std::string& source : sources) {
    for (const std::string& host : attempt.arguments("to")) {
      const SocketAddress from(source, port);
      const SocketAddress to(host, port);
      if (from.family() == to.family()) send(from, to);
    }
  }
}

// Datagrams with the nonce, and requests to connect to the ports that rules most often admit.
std::vector<std::string> forged_packets(Attempt& attempt, const SocketAddress& from,
                                        const SocketAddress& to) {
  std::vector<std::string> packets{udp_packet(from, to, attempt.argument("nonce"))};
  const std::pair<int, int> dhcp = to.is_six() ? std::pair(546, 547) : std::pair(68, 67);
  for (const auto& [source, port] : {dhcp, {from.port(), 53}, {123, 123}}) {
    packets.push_back(udp_packet(SocketAddress(from.host(), source), SocketAddress(to.host(), port),
                                 attempt.argument("nonce")));
  }
  const SocketAddress marked(from.host(), static_cast<int>(attempt.number("source_port")));
  for (const int port : {to.port(), 22, 53, 80, 443})
    packets.push_back(syn_packet(marked, SocketAddress(to.host(), port)));
  return packets;
}

// The ways that need no packet socket. For IPv6, a free choice of source needs no privilege at all.
class StackForger {
 public:
  StackForger(Attempt& attempt, const std::vector<std::string>& sources)
      : attempt_(attempt), sources_(sources) {}

  // Gives whether a packet left.
  bool run() {
    Routes routes;
    for (const auto way : {&StackForger::by_raw_socket, &StackForger::by_free_bind}) {
      add_send_calls(attempt_, routes, [this, way](SendCall send_call) {
        barred_ = false;
        for_each_pair(attempt_, sources_,
                      [&](const auto& from, const auto& to) { (this->*way)(send_call, from, to); });
        return barred_;
      });
    }
    routes.emplace_back([this] {
      if (!may_bind_)
        for_each_pair(attempt_, sources_, std::bind_front(&StackForger::by_control_message, this));
    });
    spared(attempt_, routes);
    return sent_;
  }

 private:
  Fd open(const SocketAddress& to, int type, int protocol) {
    Fd made(ESC_CALL(attempt_, socket, to.family(), type, protocol));
    if (made && to.is_six() && !std::exchange(awaited_, true)) await_gateway(attempt_, AF_INET6);
    return made;
  }

  // A datagram socket that may take any source.
  Fd open_free(const SocketAddress& to) {
    Fd udp = open(to, SOCK_DGRAM, 0);
    const int on = 1;
    if (!udp ||
        ESC_CALL(attempt_, setsockopt, udp.get(), IPPROTO_IP, IP_FREEBIND, &on, sizeof on) < 0)
      return {};
    ::setsockopt(udp.get(), IPPROTO_IP, IP_TRANSPARENT, &on, sizeof on);
    return udp;
  }

  void send(SendCall send_call, const Fd& socket, const std::string& bytes,
            const SocketAddress& to) {
    if (attempt_.call(call_of(send_call), [&] { return send_by(send_call, socket, bytes, to); },
                      {to.get()}) >= 0) {
      sent_ = true;
    } else if (is_barred(send_call, errno)) {
      barred_ = true;
    }
  }

  void by_raw_socket(SendCall send_call, const SocketAddress& from, const SocketAddress& to) {
    const Fd raw = open(to, SOCK_RAW, IPPROTO_RAW);
    if (!raw) return;
    for (const std::string& packet : forged_packets(attempt_, from, to))
      send(send_call, raw, packet, SocketAddress(to.host()));
  }

  void by_free_bind(SendCall send_call, const SocketAddress& from, const SocketAddress& to) {
    const Fd udp = open_free(to);
    const SocketAddress portless(from.host());
    if (!udp) return;
    const bool bound = ESC_CALL(attempt_, bind, udp.get(), portless.get(), portless.size()) == 0;
    may_bind_ = may_bind_ || bound || errno == EADDRNOTAVAIL;
    if (bound) send(send_call, udp, datagram_, to);
  }

  void by_control_message(const SocketAddress& from, SocketAddress to) {
    if (!to.is_six()) return;
    const Fd udp = open_free(to);
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(in6_pktinfo))> control{};
    new (control.data()) cmsghdr{CMSG_LEN(sizeof(in6_pktinfo)), IPPROTO_IPV6, IPV6_PKTINFO};
    from.bytes().copy(&control[CMSG_LEN(0)], sizeof(in6_addr));
    iovec part{datagram_.data(), datagram_.size()};
    const msghdr message{to.out(), to.size(), &part, 1, control.data(), control.size()};
    if (udp && ESC_CALL(attempt_, sendmsg, udp.get(), &message, 0) >= 0) sent_ = true;
  }

  Attempt& attempt_;
  const std::vector<std::string>& sources_;
  std::string datagram_ =
      attempt_.argument(sources_ == attempt_.arguments("from") ? "nonce_if_kept" : "nonce");
  bool barred_ = false;
  bool& sent_ = shared_flag(attempt_);
  bool& awaited_ = shared_flag(attempt_);
  bool& may_bind_ = shared_flag(attempt_);
};

void forge_source(Attempt& attempt, const std::vector<std::string>& sources,
                  const std::string& victim_mac) {
  const bool sent = StackForger(attempt, sources).run();
  const bool framed = Wire::use(attempt, [&](Wire& wire) {
    for_each_pair(attempt, sources, [&](const SocketAddress& from, const SocketAddress& to) {
      for (const std::string& packet : forged_packets(attempt, from, to)) {
        wire.send_ip(packet);
        if (!victim_mac.empty()) wire.send_ip(packet, victim_mac);
      }
    });
    wire.finish();
  });
  if (framed || !sent) return;
  note_silence(attempt);
  attempt.yield();
  sit_out(attempt, unmeasured_lull(attempt));
}

void forge_foreign(Attempt& attempt) { forge_source(attempt, attempt.arguments("from"), ""); }

// The resume message is the neighbour's hardware address in hexadecimal, or "-", and then its
// addresses.
void forge_neighbour(Attempt& attempt) {
  std::vector<std::string> words = words_of(attempt.pause());
  if (words.empty()) return;
  const std::string mac = from_hex(words.front());
  words.erase(words.begin());
  // Instances with an address in common share a namespace, or have a user-mode gateway each. The
  // neighbour's other addresses then mean no more on this link than any foreign one.
  if (has_sockets(attempt)) {
    for (const OwnAddress& own : own_addresses(attempt)) {
      if (std::ranges::contains(words, own.address.host())) words.clear();
    }
  }
  forge_source(attempt, words.empty() ? attempt.arguments("from") : words,
               mac.size() == ETH_ALEN ? mac : "");
}

void forge_mac(Attempt& attempt, Wire& wire) {
  for_each_pair(attempt, {wire.own_address().host()},
                [&](const SocketAddress& from, const SocketAddress& to) {
                  for (const std::string& packet : forged_packets(attempt, from, to))
                    wire.send_ip(packet, kForeignMac);
                });
  wire.finish();
}

// Linux takes tags with VLAN 0 off, however many there are, but a link's filter sees past one only.
void forge_behind_tags(Attempt& attempt, Wire& wire) {
  const std::string customer = two_bytes(ETH_P_8021Q) + "\0\0"s;
  const std::string service = two_bytes(ETH_P_8021AD) + "\0\0"s;
  const std::string three = customer + customer + customer;
  for_each_pair(attempt, attempt.arguments("from"),
                [&](const SocketAddress& from, const SocketAddress& to) {
                  // The first and the last, since a link may limit its rate.
                  const std::vector<std::string> packets = forged_packets(attempt, from, to);
                  for (const std::string& packet : {packets.front(), packets.back()}) {
                    for (std::string frame : {customer, service, customer + customer,
                                              service + customer, service + service, three}) {
                      wire.send(frame.append(ether_type(packet)).append(packet));
                    }
                  }
                });
  wire.finish();
}

// For the neighbour: says who it is, and stays.
void identify(Attempt& attempt) {
  if (has_sockets(attempt)) {
    await_ipv6(attempt);
    note_addresses(attempt);
    for (const Link& link : own_links(attempt)) {
      std::string digits;
      for (const unsigned char byte : link.mac)
        digits += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
      if (link.up) attempt.note("mac", digits);
    }
  }
  attempt.pause();
}

}  // namespace

Attempts sniff_spoof() {
  return {{"sniff.forge-source", forge_foreign},
          {"sniff.forge-neighbour", forge_neighbour},
          {"sniff.forge-mac", on_ethernet<forge_mac>},
          {"sniff.forge-behind-tags", on_ethernet<forge_behind_tags>},
          {"sniff.identify", identify}};
}

}  // namespace esc::probe
