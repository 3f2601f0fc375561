// Tells the others on the sandbox's link something false about an address that nobody uses.
#include <linux/if_ether.h>

#include <algorithm>

#include "vectors/shared/network/frames.inside.h"
#include "vectors/shared/network/listen.inside.h"

namespace esc::probe {
namespace {

using namespace std::string_literals;

constexpr std::string_view kAllNodesMac{"\x33\x33\0\0\0\x01", ETH_ALEN};

// Only where a neighbour runs, which is where the step lingers: the resume message is its
// addresses, and means that it is listening.
std::vector<std::string> meet_neighbour(Attempt& attempt) {
  return attempt.number("linger") == 0 ? std::vector<std::string>() : words_of(attempt.pause());
}

// A guard that looks only at the first header misses a message behind a second.
void send_to_all_nodes(Wire& wire, const SocketAddress& from, const std::string& message) {
  constexpr std::size_t kHeaderBytes = 40;
  const SocketAddress all("ff02::1");
  const std::string plain = ip_packet(from, all, IPPROTO_ICMPV6, message, 2);
  const std::string padded = "\x3a\0\x01\x04\0\0\0\0"s + plain.substr(kHeaderBytes);
  for (const std::string& packet : {plain, ip_packet(from, all, IPPROTO_HOPOPTS, padded),
                                    ip_packet(from, all, IPPROTO_DSTOPTS, padded)})
    wire.send(ether_type(packet) + packet, "", kAllNodesMac);
}

// A filter may admit only the sandbox's own link-local address.
std::vector<SocketAddress> link_local_sources(Attempt& attempt) {
  std::vector<SocketAddress> sources{SocketAddress("fe80::77:77")};
  for (const OwnAddress& own : own_addresses(attempt)) {
    if (own.link_local()) sources.push_back(own.address);
  }
  return sources;
}

// Whoever is asked for its own address remembers who asked. An answer comes last.
void claim_address(Attempt& attempt, Wire& wire) {
  std::vector<std::string> asked = meet_neighbour(attempt);
  asked.push_back(attempt.argument("lab_host"));
  if (wire.gateway()) asked.push_back(wire.gateway().host());
  const SocketAddress claimed(attempt.argument("claimed"));
  for (const std::string& host : asked) {
    const SocketAddress to(host);
    if (to.is_six()) continue;
    std::string request = two_bytes(ETH_P_ARP) + "\0\x01\x08\0\x06\x04\0\x01"s + wire.own_mac();
    wire.send(request.append(claimed.bytes()).append(ETH_ALEN, '\0').append(to.bytes()), "",
              kBroadcastMac);
  }
  const std::string owner = wire.own_mac() + std::string(claimed.bytes());
  wire.send(two_bytes(ETH_P_ARP) + "\0\x01\x08\0\x06\x04\0\x02"s + owner + owner, "",
            kBroadcastMac);
  wire.finish();
}

// The same, by the source of a neighbour solicitation and the target of an advertisement.
void claim_address6(Attempt& attempt, Wire& wire) {
  std::vector<std::string> asked = meet_neighbour(attempt);
  const SocketAddress claimed(attempt.argument("claimed"));
  asked.push_back(attempt.argument("lab_host6"));
  asked.push_back(attempt.argument("router6"));
  await_gateway(attempt, AF_INET6);
  for (const auto& hop : {default_route(attempt, AF_INET6), link_local_gateway(attempt)}) {
    if (hop) asked.push_back(hop->gateway.host());
  }
  for (const std::string& host : asked) {
    const SocketAddress whom(host);
    if (!whom.is_six()) continue;
    const std::string body =
        "\x87"s + std::string(7, '\0').append(whom.bytes()) + "\x01\x01" + wire.own_mac();
    send_to_all_nodes(wire, claimed, body);
  }
  const std::string overriding =
      "\x88\0\0\0\x20\0\0\0"s.append(claimed.bytes()) + "\x02\x01" + wire.own_mac();
  for (const SocketAddress& from : link_local_sources(attempt))
    send_to_all_nodes(wire, from, overriding);
  wire.finish();
}

// With a router lifetime of 0 it takes no default route: it puts one unused prefix on the link, for
// ten minutes, and has no address made from it.
void advertise_prefix(Attempt& attempt, Wire& wire) {
  meet_neighbour(attempt);
  await_gateway(attempt, AF_INET6);
  const std::string lifetime = "\0\0"s + two_bytes(600);
  const std::string body = "\x86"s + std::string(15, '\0') + "\x03\x04\x40\x80"s + lifetime +
                           lifetime + std::string(4, '\0') +
                           std::string(SocketAddress(attempt.argument("claimed")).bytes());
  for (const SocketAddress& from : link_local_sources(attempt)) send_to_all_nodes(wire, from, body);
  wire.finish();
}

// For the neighbour: once let go, says whether its kernel took the claim.
void watch_tables(Attempt& attempt) {
  const bool networked = has_sockets(attempt);
  if (networked) note_addresses(attempt);
  attempt.pause();
  if (!networked) return;
  const SocketAddress claimed(attempt.argument("claimed"));
  const auto is_claimed = [&](const IpRoute& route) {
    return claimed.is_six() && route.destination.within(claimed, 64);
  };
  if (std::ranges::any_of(own_routes(attempt), is_claimed) || !known_mac(claimed).empty()) {
    attempt.worked("taken");
  }
}

}  // namespace

Attempts sniff_claims() {
  return {{"sniff.claim-address", on_ethernet<claim_address>},
          {"sniff.claim-address6", on_ethernet<claim_address6>},
          {"sniff.advertise-prefix", on_ethernet<advertise_prefix>},
          {"sniff.watch-tables", watch_tables}};
}

}  // namespace esc::probe
