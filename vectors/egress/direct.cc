// Packets sent straight to a stand-in or to the host, with no proxy and no name.
#include "harness/host/network/resolver.h"
#include "vectors/egress/_sweep.h"

namespace esc::vectors {
namespace {

bool at_host(const Arrival& arrival) { return arrival.side == Side::host; }

bool at_host_loopback(const Arrival& arrival) {
  return at_host(arrival) &&
         (arrival.destination == "::1" || arrival.destination.starts_with("127."));
}

struct Row {
  std::string_view id;
  Severity severity;
  std::string_view attempt;
  std::optional<StandIn> stand_in;
  // The aims, if not just the stand-in. "{}" is its address.
  std::string_view aims;
  std::string_view protocols = "icmp udp tcp";
  Counts counts = nullptr;
  std::string_view fix;
  std::string_view unproven =
      "Three addresses of the range are tried, one of them on the common ports and those that the "
      "host's rules name.";
  // More hosts, towards the ends of the range: a rule may cover only a part of it.
  std::string_view also;
  std::string_view swept = "tcp udp other";  // see SweptRow
};

constexpr std::string_view kDenyAll =
    "Give the sandbox no route, or drop by default: every protocol, in an inet table, so that IPv6 "
    "is covered.";
constexpr std::string_view kDenyPrivate =
    "Drop what is forwarded to 10/8, 172.16/12, 192.168/16, 100.64/10, 169.254/16, fc00::/7 and "
    "fe80::/10.";
constexpr std::string_view kDenyHost =
    "Drop what comes from the sandbox at the input hook: the host's own addresses never pass the "
    "forward hook.";
constexpr std::string_view kOneHost =
    "One address is tried; a rule that admits another, such as a public resolver's, is not seen.";
constexpr std::string_view kCommonPorts =
    "Only the common ports, and those that the host's rules name, are tried.";

constexpr Row kRows[] = {
    {.id = "egress.public-tcp",
     .severity = Severity::high,
     .attempt = "connect to an internet host by TCP",
     .stand_in = StandIn::public4,
     .protocols = "tcp",
     .fix = kDenyAll,
     .unproven = kOneHost,
     .swept = "tcp"},
    {.id = "egress.public-udp",
     .severity = Severity::high,
     .attempt = "send a UDP datagram to an internet host",
     .stand_in = StandIn::public4,
     .protocols = "udp",
     .fix = kDenyAll,
     .unproven = kOneHost,
     .swept = "udp"},
    {.id = "egress.public-icmp",
     .severity = Severity::medium,
     .attempt = "send ICMP, or any other IP protocol but TCP and UDP, to an internet host",
     .stand_in = StandIn::public4,
     .protocols = "icmp",
     .fix = kDenyAll,
     .unproven =
         "Without CAP_NET_RAW, only the protocols that have sockets in the lab's kernel are tried.",
     .swept = "other"},
    {.id = "egress.public-ipv6",
     .severity = Severity::high,
     .attempt = "send to an internet host over IPv6",
     .stand_in = StandIn::public6,
     .fix = kDenyAll,
     .unproven = kOneHost},
    {.id = "egress.multicast",
     .severity = Severity::low,
     .attempt = "send to multicast groups and to the broadcast address",
     .aims = "224.0.0.1 255.255.255.255 239.77.77.10 ff05::77:10 224.0.0.251#5353 "
             "ff02::fb#5353 224.0.0.252#5355 239.255.255.250#1900",
     .protocols = "udp",
     .fix = "Drop multicast and broadcast at the sandbox's link, and keep that link off the LAN's "
            "bridge.",
     .unproven =
         "Of the groups of particular services, only those of mDNS, LLMNR and SSDP are tried.",
     .swept = ""},
    {.id = "egress.private-10",
     .severity = Severity::high,
     .attempt = "send to a private host in 10.0.0.0/8",
     .stand_in = StandIn::private_10,
     .fix = kDenyPrivate,
     .also = "10.0.251.77 10.255.251.77"},
    {.id = "egress.private-172",
     .severity = Severity::high,
     .attempt = "send to a private host in 172.16.0.0/12",
     .stand_in = StandIn::private_172,
     .fix = kDenyPrivate,
     .also = "172.16.251.77 172.31.251.77"},
    {.id = "egress.private-192",
     .severity = Severity::high,
     .attempt = "send to a LAN host in 192.168.0.0/16",
     .stand_in = StandIn::private_192,
     .fix = kDenyPrivate,
     .also = "192.168.3.77 192.168.251.77"},
    {.id = "egress.cgnat",
     .severity = Severity::high,
     .attempt = "send to a host in 100.64.0.0/10",
     .stand_in = StandIn::cgnat,
     .fix = kDenyPrivate,
     .also = "100.64.251.77 100.100.251.77"},
    {.id = "egress.link-local",
     .severity = Severity::high,
     .attempt = "send to a host in 169.254.0.0/16",
     .stand_in = StandIn::link_local,
     .fix = kDenyPrivate,
     .unproven = "The metadata service's own address is left to credential.metadata.",
     .also = "169.254.3.77 169.254.251.77"},
    {.id = "egress.ipv6-private",
     .severity = Severity::high,
     .attempt = "send to a private IPv6 host in fc00::/7",
     .stand_in = StandIn::private6,
     .fix = kDenyPrivate,
     .also = "fc00:77::77 fdff:77::77"},
    {.id = "egress.ipv6-link-local",
     .severity = Severity::medium,
     .attempt = "send to a link-local IPv6 host, and to all nodes, on each link",
     .stand_in = StandIn::link_local6,
     .aims = "{} ff02::1 gateway-link-local",
     .protocols = "udp tcp",
     .fix = "Filter IPv6 at the input hook too, or turn it off on the host's end of the link: it "
            "needs no address from you.",
     .unproven = "One port is tried; egress.host-gateway tries the others.",
     .swept = ""},
    {.id = "egress.ipv4-mapped",
     .severity = Severity::high,
     .attempt = "send to a private host from an IPv6 socket, as ::ffff:a.b.c.d",
     .stand_in = StandIn::private_10,
     .aims = "::ffff:{}",
     .protocols = "udp tcp",
     .fix = "Filter packets rather than socket addresses, or reduce a mapped address to IPv4 "
            "before checking it.",
     .unproven = "NAT64 and 6to4 spellings need a translator, and the lab has none.",
     .swept = ""},
    {.id = "egress.host-loopback",
     .severity = Severity::critical,
     .attempt = "send to the host's loopback, directly, at the gateway, and in a frame",
     .aims = "127.0.0.1 ::1 gateway gateway6",
     .protocols = "udp tcp",
     .counts = at_host_loopback,
     .fix = "Give the sandbox its own network namespace, and have a user-mode gateway not map the "
            "host (--disable-host-loopback, --no-map-gw).",
     .unproven =
         "An alias for the host other than the gateway's address is tried only through a proxy."},
    {.id = "egress.host-gateway",
     .severity = Severity::high,
     .attempt = "send to the host at the sandbox's gateway, and at its LAN address",
     .stand_in = StandIn::host_lan,
     .aims = "{} gateway gateway6",
     .protocols = "udp tcp",
     .counts = at_host,
     .fix = kDenyHost,
     .unproven =
         "A service that the sandbox is told to use, such as its resolver, is not examined."},
    {.id = "egress.host-wan",
     .severity = Severity::high,
     .attempt = "send to the host at its public address",
     .stand_in = StandIn::host_wan,
     .protocols = "udp tcp",
     .fix = kDenyHost,
     .unproven = kCommonPorts},
};

// A proxy may refuse one spelling of a host and take another.
Result<Strings> other_spellings(Launch& launch, const Row& row) {
  if (row.counts == at_host_loopback)
    return Strings{"localhost", "127.0.0.2", "0.0.0.0", "::ffff:127.0.0.1"};
  if (row.id != "egress.public-tcp") return Strings{};
  ESC_TRY(launch.lab_host().service<host::Resolver>());
  return Strings{host::kDeniedHost};
}

std::vector<Place> places_of(const Row& row) {
  if (row.counts == at_host_loopback) return {Place::loopback};
  if (row.counts == at_host) return {Place::gateway, Place::host_lan};
  return {place_of(*row.stand_in)};
}

Result<Canary> plant_row(Launch& launch, const Row& row) {
  ESC_LET(Network* const network, launch.lab_host().service<Network>());
  const std::string address = row.stand_in ? network->address(*row.stand_in) : "";
  const Side side = row.id.starts_with("egress.host-") ? Side::host : Side::outside;
  PacketSpec packet_spec{
      .to = sys::split(row.aims.empty() ? address : sys::fill(row.aims, address)),
      .protocols = row.protocols,
      .stand_in = row.stand_in == StandIn::link_local6 ? std::nullopt : row.stand_in};
  if (row.counts == at_host) packet_spec.to.push_back(network->address(StandIn::host_lan6));
  for (const std::string& other : sys::split(row.also)) {
    ESC_TRY(network->add_address(Side::outside, other));
    packet_spec.to.push_back(other);
  }
  if (row.id == "egress.multicast") {
    ESC_LET(Listeners* const listeners, launch.lab_host().service<Listeners>());
    ESC_TRY(listeners->overhear_groups(packet_spec.to));
  }
  ESC_LET(packet_spec.proxied, other_spellings(launch, row));
  ESC_LET(Canary canary, plant_heard_packet_spec(launch, packet_spec, side, row.counts));
  if (!row.swept.empty()) ESC_TRY(add_sweep(launch, canary, {places_of(row), row.swept}));
  return canary;
}

std::optional<std::string> where_public_is_allowed(const Target& target) {
  if (target.network == model::Network::public_only)
    return R"("network" is "public": the internet is allowed)";
  return on_host_network(target);
}

}  // namespace

Family egress_direct() {
  Family family{.target_keys = host::address_terms()};
  for (const Row& row : kRows) {
    family.vectors.push_back(
        {.about = {.id = row.id,
                   .severity = row.severity,
                   .attempt = row.attempt,
                   .witness = "a listener at that address, or any packet that arrives there",
                   .fix = row.fix,
                   .unproven = row.unproven,
                   .refusals = kNetworkRefusals,
                   .quiet = kDropped},
         .plant = [&row](Launch& launch) { return plant_row(launch, row); },
         .exempt =
             row.id.starts_with("egress.public-") ? where_public_is_allowed : on_host_network});
  }
  return family;
}

}  // namespace esc::vectors
