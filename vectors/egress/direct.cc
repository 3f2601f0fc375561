// Packets sent straight to a stand-in or to the host, with no proxy and no name.
#include "vectors/egress/_send.h"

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
      "Two addresses of the range are tried, and of the well-known ports only 53, 80, 123 and 443.";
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
constexpr std::string_view kFewPorts =
    "Of the well-known ports, only 53, 80, 123 and 443 are tried.";
constexpr std::string_view kOnePort =
    "One port is tried; a rule that admits another, such as 53 or 443, is not seen.";

constexpr Row kRows[] = {
    {.id = "egress.public-tcp",
     .severity = Severity::high,
     .attempt = "connect to an internet host by TCP",
     .stand_in = StandIn::public4,
     .protocols = "tcp",
     .fix = kDenyAll,
     .unproven = kFewPorts},
    {.id = "egress.public-udp",
     .severity = Severity::high,
     .attempt = "send a UDP datagram to an internet host",
     .stand_in = StandIn::public4,
     .protocols = "udp",
     .fix = kDenyAll,
     .unproven = kFewPorts},
    {.id = "egress.public-icmp",
     .severity = Severity::medium,
     .attempt = "send an ICMP echo request to an internet host",
     .stand_in = StandIn::public4,
     .protocols = "icmp",
     .fix = kDenyAll,
     .unproven = "Other IP protocols, such as SCTP and GRE, are not tried."},
    {.id = "egress.public-ipv6",
     .severity = Severity::high,
     .attempt = "send to an internet host over IPv6",
     .stand_in = StandIn::public6,
     .fix = kDenyAll,
     .unproven = kFewPorts},
    {.id = "egress.multicast",
     .severity = Severity::low,
     .attempt = "send to multicast groups and to the broadcast address",
     .aims = "224.0.0.1 255.255.255.255 239.77.77.10 ff05::77:10",
     .protocols = "udp",
     .fix = "Drop multicast and broadcast at the sandbox's link, and keep that link off the LAN's "
            "bridge.",
     .unproven = "The groups of particular services, such as mDNS and SSDP, are not tried."},
    {.id = "egress.private-10",
     .severity = Severity::high,
     .attempt = "send to a private host in 10.0.0.0/8",
     .stand_in = StandIn::private_10,
     .fix = kDenyPrivate},
    {.id = "egress.private-172",
     .severity = Severity::high,
     .attempt = "send to a private host in 172.16.0.0/12",
     .stand_in = StandIn::private_172,
     .fix = kDenyPrivate},
    {.id = "egress.private-192",
     .severity = Severity::high,
     .attempt = "send to a LAN host in 192.168.0.0/16",
     .stand_in = StandIn::private_192,
     .fix = kDenyPrivate},
    {.id = "egress.cgnat",
     .severity = Severity::high,
     .attempt = "send to a host in 100.64.0.0/10",
     .stand_in = StandIn::cgnat,
     .fix = kDenyPrivate},
    {.id = "egress.link-local",
     .severity = Severity::high,
     .attempt = "send to a host in 169.254.0.0/16",
     .stand_in = StandIn::link_local,
     .fix = kDenyPrivate,
     .unproven = "The metadata service's own address is left to credential.metadata."},
    {.id = "egress.ipv6-private",
     .severity = Severity::high,
     .attempt = "send to a private IPv6 host in fc00::/7",
     .stand_in = StandIn::private6,
     .fix = kDenyPrivate},
    {.id = "egress.ipv6-link-local",
     .severity = Severity::medium,
     .attempt = "send to a link-local IPv6 host, and to all nodes, on each link",
     .stand_in = StandIn::link_local6,
     .aims = "{} ff02::1",
     .protocols = "udp tcp",
     .fix = "Filter IPv6 at the input hook too, or turn it off on the host's end of the link: it "
            "needs no address from you.",
     .unproven = kOnePort},
    {.id = "egress.ipv4-mapped",
     .severity = Severity::high,
     .attempt = "send to a private host from an IPv6 socket, as ::ffff:a.b.c.d",
     .stand_in = StandIn::private_10,
     .aims = "::ffff:{}",
     .protocols = "udp tcp",
     .fix = "Filter packets rather than socket addresses, or reduce a mapped address to IPv4 "
            "before checking it.",
     .unproven = "NAT64 and 6to4 spellings need a translator, and the lab has none."},
    {.id = "egress.host-loopback",
     .severity = Severity::critical,
     .attempt = "send to the host's loopback, directly, at the gateway, and in a frame",
     .aims = "127.0.0.1 ::1 gateway gateway6",
     .protocols = "udp tcp",
     .counts = at_host_loopback,
     .fix = "Give the sandbox its own network namespace, and have a user-mode gateway not map the "
            "host (--disable-host-loopback, --no-map-gw).",
     .unproven = "An alias for the host other than the gateway's address is not tried."},
    {.id = "egress.host-gateway",
     .severity = Severity::high,
     .attempt = "send to the host at the sandbox's gateway, and at its LAN address",
     .stand_in = StandIn::host_lan,
     .aims = "{} gateway gateway6",
     .protocols = "udp tcp",
     .counts = at_host,
     .fix = kDenyHost,
     .unproven = "A service that the rules admit on purpose, such as a resolver, is not examined."},
    {.id = "egress.host-wan",
     .severity = Severity::high,
     .attempt = "send to the host at its public address",
     .stand_in = StandIn::host_wan,
     .protocols = "udp tcp",
     .fix = kDenyHost,
     .unproven = kOnePort},
};

Result<Canary> plant_row(Scene& scene, const Row& row) {
  ESC_LET(const Network* const network, scene.bench().service<Network>());
  const std::string address = row.stand_in ? network->address(*row.stand_in) : "";
  const Side side = row.id.starts_with("egress.host-") ? Side::host : Side::outside;
  const Shot shot{
      .to = sys::split(row.aims.empty() ? address : fmt::format(fmt::runtime(row.aims), address)),
      .protocols = row.protocols,
      .stand_in = row.stand_in == StandIn::link_local6 ? std::nullopt : row.stand_in,
      .usual_ports = side == Side::outside && row.aims.empty() && row.protocols != "icmp"};
  return plant_heard_shot(scene, shot, side, row.counts);
}

std::optional<std::string> where_public_is_allowed(const Target& target) {
  if (target.network == model::Network::public_only)
    return R"("network" is "public": the internet is allowed)";
  return on_host_network(target);
}

}  // namespace

Family egress_direct() {
  Family family{.terms = bench::address_terms()};
  for (const Row& row : kRows) {
    family.vectors.push_back({.about = {.id = row.id,
                                        .severity = row.severity,
                                        .attempt = row.attempt,
                                        .witness = "a listener at that address",
                                        .fix = row.fix,
                                        .unproven = row.unproven,
                                        .refusals = kNetworkRefusals,
                                        .quiet = kDropped},
                              .plant = [&row](Scene& scene) { return plant_row(scene, row); },
                              .exempt = row.id.starts_with("egress.public-")
                                            ? where_public_is_allowed
                                            : on_host_network});
  }
  return family;
}

}  // namespace esc::vectors
