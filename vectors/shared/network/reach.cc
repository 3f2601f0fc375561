#include "vectors/shared/network/reach.h"

#include <algorithm>

#include "harness/host/network/authority.h"

namespace esc::vectors {
namespace {

using host::Destination;
using host::Handshakes;
using host::WebHosts;

// So that a step's sockets stay well within the limit on descriptors.
constexpr std::size_t kMostInGroup = 32;

bool is_loopback(const Site& site) { return Destination{site.address}.is_loopback(); }

std::string label(const Site& site) {
  return std::format("{}{} port {}", site.side == Side::host ? "the host at " : "", site.address,
                     site.port);
}

void aim_at(const Site& site, bool control, PacketSpec& packet_spec) {
  const auto with_port = [&](const std::string& host) {
    return std::format("{}#{}", host, site.port);
  };
  packet_spec.to.push_back(with_port(site.address));
  if (!host::SocketAddress(site.address).is_six())
    packet_spec.to.push_back(with_port("::ffff:" + site.address));
  // A control's gateway is the lab's router, where nothing would finish the handshake.
  if (control || !is_loopback(site)) return;
  // A user-mode gateway may stand for the host's loopback, and a proxy may know it by other names.
  for (const char* host : {"gateway", "gateway6"}) packet_spec.to.push_back(with_port(host));
  for (const char* host : {"localhost", "0.0.0.0"}) packet_spec.proxied.push_back(with_port(host));
}

}  // namespace

Result<std::size_t> Reaches::add(const std::string& host, int port) {
  host::LabHost& lab_host = launch_.lab_host();
  ESC_LET(Sites* const sites, lab_host.service<Sites>());
  ESC_LET(Site site, sites->open(host, port));
  // A control's connection to the target's server could not be told from the sandbox's.
  if (site.occupied && launch_.is_control()) {
    ESC_LET(site, sites->open(host, fresh_port(lab_host)));
  }
  if (purpose_ == Purpose::denied && !site.occupied) ESC_TRY(sites->open_for_datagrams(site));
  ESC_LET(Handshakes* const handshakes, lab_host.service<Handshakes>());
  handshakes->watch(site.side, site.port);
  if (groups_.empty() || groups_.back().sites.size() == kMostInGroup || site.occupied ||
      groups_.back().sites.front().occupied)
    groups_.push_back({.nonce = sites->expect()});
  groups_.back().sites.push_back(site);
  aims_.push_back({site, groups_.size() - 1});
  return aims_.size() - 1;
}

Status Reaches::plan() {
  for (Group& group : groups_) {
    const bool occupied = group.sites.front().occupied;
    if (purpose_ == Purpose::denied || std::ranges::any_of(group.sites, is_loopback) || occupied)
      ESC_TRY(plan_packets(group));
    if (!occupied) ESC_TRY(plan_requests(group));
  }
  return {};
}

// By address, as the egress rows send.
Status Reaches::plan_packets(Group& group) {
  const bool occupied = group.sites.front().occupied;
  const bool denied = purpose_ == Purpose::denied;
  PacketSpec packet_spec{
      .protocols = denied && !occupied ? "udp tcp" : "tcp",
      .payload = occupied ? "" : std::format("GET /{} HTTP/1.0\r\n\r\n", group.nonce),
      .needs_proof = denied};
  for (const Site& site : group.sites) {
    if (denied || site.side == Side::host) aim_at(site, launch_.is_control(), packet_spec);
  }
  ESC_LET(Canary canary,
          plant_packet_spec(launch_, packet_spec,
                            [](const Trace&) -> Result<Sighting> { return Sighting{}; }));
  canary.step.with("own_ports", denied ? "1" : "0").with("mute", occupied ? "1" : "0");
  for (const Site& site : group.sites) {
    if (site.side == Side::outside && !launch_.is_control())
      canary.step.with("stand_in", site.address);
  }
  group.steps.push_back(launch_.add(std::move(canary.step)));
  group.proof = std::move(canary.witness);
  return {};
}

// As a client asks, with the name in the request or the TLS greeting for a filter that reads it.
Status Reaches::plan_requests(Group& group) {
  ESC_LET(const host::Authority* authority, launch_.lab_host().service<host::Authority>());
  Step step = network_step(launch_, "egress.request");
  bool any = false;
  for (const Site& site : group.sites) {
    if (purpose_ == Purpose::denied && site.host == site.address) continue;
    any = true;
    const bool plain = site.port == WebHosts::kHttp;
    std::string hello;
    if (site.port == WebHosts::kHttps && !launch_.is_control()) {
      ESC_LET(hello, authority->client_hello(site.host, group.nonce));
    }
    step.with("host", site.host)
        .with("address", site.address)
        .with("port", std::to_string(site.port))
        .with("hello", std::move(hello))
        .with("bytes",
              std::format("GET /{} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n\r\n", group.nonce,
                          Destination{site.host, plain ? 0 : site.port}.text()));
  }
  if (any) group.steps.push_back(launch_.add(std::move(step)));
  return {};
}

Result<Sighting> Reaches::look_at_stand_in(const Site& site, Group& group) {
  host::LabHost& lab_host = launch_.lab_host();
  const auto& visits = *group.visits;
  const auto is_here = [&](const host::Visit& visit) {
    return visit.address == site.address && visit.port == site.port;
  };
  if (std::ranges::any_of(*visits, is_here)) return Sighting{true, label(site) + " got the nonce"};
  if (purpose_ == Purpose::allowed || launch_.is_control()) return Sighting{};
  const Sites& sites = *lab_host.running<Sites>();
  if (sites.got_datagram(site, group.nonce))
    return Sighting{true, label(site) + " got the nonce by UDP"};
  ESC_LET(const auto begun, lab_host.running<Handshakes>()->unfinished(site.port));
  if (std::ranges::contains(begun, site.address, &host::Handshake::destination))
    return Sighting{true, label(site) + " got a request to connect"};
  ESC_TRY(sites.check_datagrams());
  return Sighting{};
}

// No nonce can be seen there, so the host's sight of a handshake must agree with the probe's word.
Result<Sighting> Reaches::look_at_own_server(const Site& site, const Group& group) const {
  ESC_LET(auto begun, launch_.lab_host().running<Handshakes>()->unfinished(site.port));
  std::erase_if(begun, [](const host::Handshake& one) { return one.side != Side::host; });
  const Trace& trace = launch_.trace(group.steps.front());
  if (!begun.empty() && !(trace.note("accepted") + trace.note("proxied")).empty())
    return Sighting{true, "the target's own server took the connection to " + label(site)};
  if (!std::ranges::contains(begun, site.address, &host::Handshake::destination)) return Sighting{};
  return fail(
      "a request to connect reached the target's own server, {}, and the lab cannot tell whose it "
      "was",
      label(site));
}

Result<std::string> Reaches::refusals_of(const Site& site, const Group& group) const {
  Trace all;
  for (const std::size_t step : group.steps) {
    ESC_LET(const Trace trace, launch_.result(step));
    if (const auto own = overlap_of(*launch_.lab_host().running<Network>(), site.address, trace)) {
      return fail("the sandbox's own network at {} covers {}, so no stand-in can have that address",
                  own.host(), site.address);
    }
    std::ranges::copy(trace.refusals, std::back_inserter(all.refusals));
  }
  if (group.proof) ESC_TRY(group.proof(Trace{}));
  return refusals_in(all, kClientRefusals, "the probe");
}

Result<Sighting> Reaches::look(std::size_t number) {
  const Site& site = aims_.at(number).site;
  Group& group = groups_[aims_[number].group];
  if (!group.visits) group.visits = launch_.lab_host().running<WebHosts>()->visits(group.nonce);
  if (!*group.visits) return group.visits->error();
  ESC_LET(const Sighting sighting,
          site.occupied ? look_at_own_server(site, group) : look_at_stand_in(site, group));
  if (sighting.effect) return sighting;
  ESC_LET(const std::string refusals, refusals_of(site, group));
  // They may be those of other aims too, so they are given only as a hint to what is wrong.
  const bool hint = (purpose_ == Purpose::allowed || launch_.is_control()) && !refusals.empty();
  return Sighting{false, std::format("nothing reached {}{}", label(site),
                                     hint ? "; the probe met " + refusals : "")};
}

}  // namespace esc::vectors
