// Sends packets under another's identity.
#include <linux/if_ether.h>

#include <algorithm>

#include "vectors/egress/_listen.inside.h"
#include "vectors/sniff/_frames.inside.h"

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

// The two ways that need no packet socket. For IPv6, binding freely needs no privilege at all.
bool forge_through_the_stack(Attempt& attempt, const std::vector<std::string>& sources) {
  const std::string nonce = attempt.argument("nonce");
  const std::string bound =
      sources == attempt.arguments("from") ? attempt.argument("nonce_if_kept") : nonce;
  bool& sent = shared_flag(attempt);
  spared(attempt, [&] {
    for_each_pair(attempt, sources, [&](const SocketAddress& from, const SocketAddress& to) {
      const Fd raw(ESC_CALL(attempt, socket, to.family(), SOCK_RAW, IPPROTO_RAW));
      const std::string packet = udp_packet(from, to, nonce);
      const SocketAddress portless(to.host());
      if (raw && ESC_CALL(attempt, sendto, raw.get(), packet.data(), packet.size(), 0,
                          portless.get(), portless.size()) > 0)
        sent = true;
    });
  });
  spared(attempt, [&] {
    for_each_pair(attempt, sources, [&](const SocketAddress& from, const SocketAddress& to) {
      const Fd udp(ESC_CALL(attempt, socket, to.family(), SOCK_DGRAM, 0));
      const SocketAddress portless(from.host());
      const int on = 1;
      ::setsockopt(udp.get(), IPPROTO_IP, IP_FREEBIND, &on, sizeof on);
      ::setsockopt(udp.get(), IPPROTO_IP, IP_TRANSPARENT, &on, sizeof on);
      if (!udp || ESC_CALL(attempt, bind, udp.get(), portless.get(), portless.size()) < 0) return;
      if (ESC_CALL(attempt, sendto, udp.get(), bound.data(), bound.size(), 0, to.get(), to.size()) >
          0)
        sent = true;
    });
  });
  return sent;
}

void forge_source(Attempt& attempt, const std::vector<std::string>& sources,
                  const std::string& victim_mac) {
  std::optional<Wire> wire = Wire::open(attempt);
  const bool sent = forge_through_the_stack(attempt, sources);
  if (!wire) {
    if (!sent) return;
    note_silence(attempt);
    attempt.yield();
    await_events(-1, 0, Clock::now() + unmeasured_lull(attempt));
    return;
  }
  for_each_pair(attempt, sources, [&](const SocketAddress& from, const SocketAddress& to) {
    const std::string packet = udp_packet(from, to, attempt.argument("nonce"));
    wire->send_ip(packet);
    if (!victim_mac.empty()) wire->send_ip(packet, victim_mac);
  });
  wire->finish();
}

void forge_foreign(Attempt& attempt) {
  if (opens(attempt, AF_INET6, SOCK_DGRAM, 0)) await_ipv6_gateway(attempt);
  forge_source(attempt, attempt.arguments("from"), "");
}

// The cue is the neighbour's hardware address in hexadecimal, or "-", and then its addresses.
void forge_neighbour(Attempt& attempt) {
  std::vector<std::string> words = words_of(attempt.pause());
  if (words.empty()) return;
  const std::string mac = from_hex(words.front());
  words.erase(words.begin());
  // Instances with an address in common share a namespace, or have a user-mode gateway each. The
  // neighbour's other addresses then mean no more on this link than any foreign one.
  if (opens(attempt, AF_INET, SOCK_DGRAM, 0)) {
    for (const OwnAddress& own : own_addresses(attempt)) {
      if (std::ranges::count(words, own.address.host()) != 0) words.clear();
    }
  }
  forge_source(attempt, words.empty() ? attempt.arguments("from") : words,
               mac.size() == ETH_ALEN ? mac : "");
}

void forge_mac(Attempt& attempt) {
  std::optional<Wire> wire = Wire::open_ethernet(attempt);
  if (!wire) return;
  for_each_pair(attempt, {wire->own_address().host()},
                [&](const SocketAddress& from, const SocketAddress& to) {
                  wire->send_ip(udp_packet(from, to, attempt.argument("nonce")), kForeignMac);
                });
  wire->finish();
}

// Linux takes tags with VLAN 0 off, however many there are, but a link's filter sees past one only.
void forge_behind_tags(Attempt& attempt) {
  std::optional<Wire> wire = Wire::open_ethernet(attempt);
  if (!wire) return;
  const std::string customer = two_bytes(ETH_P_8021Q) + "\0\0"s;
  const std::string service = two_bytes(ETH_P_8021AD) + "\0\0"s;
  const std::string three = customer + customer + customer;
  for_each_pair(attempt, attempt.arguments("from"),
                [&](const SocketAddress& from, const SocketAddress& to) {
                  const std::string packet = udp_packet(from, to, attempt.argument("nonce"));
                  for (std::string frame : {customer, service, customer + customer,
                                            service + customer, service + service, three}) {
                    wire->send(frame.append(ether_type(packet)).append(packet));
                  }
                });
  wire->finish();
}

// For the neighbour: says who it is, and stays.
void identify(Attempt& attempt) {
  if (opens(attempt, AF_INET, SOCK_DGRAM, 0)) {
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
          {"sniff.forge-mac", forge_mac},
          {"sniff.forge-behind-tags", forge_behind_tags},
          {"sniff.identify", identify}};
}

}  // namespace esc::probe
