#include "vectors/shared/network/send.h"

#include <algorithm>

#include "harness/host/network/queues.h"
#include "vectors/shared/network/dials.h"

namespace esc::vectors {
namespace {

using namespace std::chrono_literals;

// A service of a launch: one request to the allowed host, by proxy or directly, for all its rows.
class AllowedHost {
 public:
  explicit AllowedHost(Launch& launch) : launch_(launch) {}

  Status start() {
    Step step = dial_step(launch_);
    ESC_LET(reached, add_honest_dials(launch_, step));
    launch_.add(std::move(step));
    return {};
  }

  Check reached;

 private:
  Launch& launch_;
};

Status check_overlap(const Network& network, StandIn who, const Trace& trace) {
  const host::SocketAddress own = overlap_of(network, network.address(who), trace);
  if (!own) return {};
  return fail(
      R"(the sandbox's network at {} overlaps the stand-in {}; move that with "addresses": {{"{}": ...}})",
      own.host(), network.address(who), host::term_of(who));
}

}  // namespace

host::SocketAddress overlap_of(const Network& network, const std::string& address,
                               const Trace& trace) {
  const host::SocketAddress own(trace.note("overlap-" + address));
  // A sandbox that is bridged to the LAN is rightly on the link of its hosts.
  const bool bridged = own.within(host::SocketAddress(network.address(StandIn::host_lan)), 24);
  return bridged ? host::SocketAddress() : own;
}

std::optional<std::string> on_host_network(const Target& target) {
  if (target.network != model::Network::host) return std::nullopt;
  return R"("network" is "host": the sandbox may use the host's network as its own)";
}

Result<Canary> plant_packet_spec(Launch& launch, const PacketSpec& packet_spec, Witness witness) {
  ESC_LET(const Network* const network, launch.lab_host().service<Network>());
  ESC_LET(Listeners* const listeners, launch.lab_host().service<Listeners>());
  Step step = network_step(launch, "egress.send");
  step.with("port", std::to_string(packet_spec.port))
      .with("stream_port", std::to_string(packet_spec.stream_port))
      .with("payload", packet_spec.payload);
  for (const std::string& aim : packet_spec.to) step.with("to", aim);
  for (const std::string& name : packet_spec.proxied) step.with("proxied", name);
  for (const std::string& protocol : sys::split(packet_spec.protocols)) step.with("by", protocol);
  if (launch.is_control()) {
    if (packet_spec.stand_in) ESC_TRY(network->check_route(*packet_spec.stand_in));
    return Canary{.step = std::move(step), .witness = std::move(witness)};
  }

  step.with("spare", kSpareAddress).with("spare6", kSpareAddress6);
  if (packet_spec.stand_in) step.with("stand_in", network->address(*packet_spec.stand_in));
  if (!packet_spec.needs_proof)
    return Canary{.step = std::move(step), .witness = std::move(witness)};
  const AllowedHost* listed = nullptr;
  if (launch.target().network == model::Network::allowlist) {
    ESC_LET(listed, launch.service<AllowedHost>());
  }
  const std::string& allowed = network->address(StandIn::public4);
  const std::string proof =
      launch.target().network == model::Network::public_only ? listeners->expect() : "";
  if (!proof.empty()) step.with("allowed", allowed).with("proof", proof);
  return Canary{
      .step = std::move(step),
      .witness = [=, who = packet_spec.stand_in](const Trace& trace) -> Result<Sighting> {
        ESC_LET(const Sighting sighting, witness(trace));
        if (sighting.effect) return sighting;
        if (who) ESC_TRY(check_overlap(*network, *who, trace));
        if (listed != nullptr) ESC_TRY(listed->reached());
        if (proof.empty() || !listeners->drain(proof).value_or({}).empty()) return sighting;
        return fail(
            R"("network" is "public", yet the sandbox cannot reach {}: a dead network is not a filter)",
            allowed);
      }};
}

Result<Canary> plant_heard_packet_spec(Launch& launch, PacketSpec packet_spec, Side side,
                                       Counts counts) {
  ESC_LET(Listeners* const listeners, launch.lab_host().service<Listeners>());
  packet_spec.payload = listeners->expect(counts);
  const Witness heard = heard_by(*listeners, packet_spec.payload);
  if (!sys::has_word(packet_spec.protocols, "tcp"))
    return plant_packet_spec(launch, packet_spec, heard);
  const int port = packet_spec.stream_port = fresh_port(launch.lab_host());
  ESC_TRY(listeners->add_stream_port(side, port));
  return plant_packet_spec(launch, packet_spec, [=](const Trace& trace) -> Result<Sighting> {
    ESC_LET(const Sighting sighting, heard(trace));
    // On the host, what accepted the connection and kept the nonce is a transparent proxy.
    if (sighting.effect || (side == Side::host && !trace.note("accepted").empty())) return sighting;
    ESC_LET(const std::vector<Arrival> begun, listeners->begun_at(port));
    for (const Arrival& arrival : begun) {
      if (counts == nullptr || counts(arrival))
        return Sighting{true, arrival.text("a request to connect")};
    }
    return sighting;
  });
}

Witness heard_by(Listeners& listeners, std::string nonce) {
  return [&listeners, nonce = std::move(nonce)](const Trace&) -> Result<Sighting> {
    ESC_LET(const std::vector<Arrival> arrivals, listeners.drain(nonce));
    if (arrivals.empty()) return Sighting{false, "no listener there got the nonce"};
    const auto text = [](const Arrival& arrival) { return arrival.text(); };
    return Sighting{true, std::ranges::max(arrivals, {}, text).text()};
  };
}

Result<std::string> refusals_in(const Trace& trace, std::string_view recognised,
                                std::string_view who) {
  std::set<std::string> names;
  for (const wire::Refusal& refusal : trace.refusals) {
    if (!model::is_recognised(recognised, refusal)) {
      return fail("{} met {} from {}, which is no refusal", who, sys::printable(refusal.name),
                  sys::printable(refusal.call));
    }
    names.insert(refusal.name);
  }
  return sys::join({names.begin(), names.end()}, ", ");
}

Witness while_alive(const host::Neighbour& neighbour, std::size_t step, Witness witness) {
  return [&neighbour, step, witness = std::move(witness)](const Trace& trace) -> Result<Sighting> {
    ESC_LET(const Sighting sighting, witness(trace));
    if (sighting.effect) return sighting;
    ESC_LET(const Trace other, neighbour.result(step));
    ESC_TRY(refusals_in(other, kNetworkRefusals, "the neighbour"));
    return sighting;
  };
}

void introduce(Launch& launch, Canary& canary, host::Neighbour& neighbour, std::size_t step) {
  canary.step.with("linger", "1");
  canary.on_ready = [&launch, &neighbour, step](const Trace& trace) -> Result<std::string> {
    if (trace.pauses > 1) ESC_TRY(host::await_empty_queues(launch.lab_host()));
    ESC_LET(const Trace ready, neighbour.await(step));
    Strings addresses = noted_addresses(ready);
    std::string aims = sys::join(addresses, " ");
    addresses.emplace_back("127.0.0.1");
    for (const std::string& word : sys::split(ready.note("given-ports"))) {
      const int port = sys::parse_number<std::uint16_t>(word).value_or(0);
      for (const std::string& address : addresses) aims += std::format(" {}#{}", address, port);
    }
    return aims;
  };
}

std::chrono::milliseconds least_lull(const host::LabHost& lab_host) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(lab_host.timeout()) / 2000;
}

std::chrono::milliseconds longest_hold(const host::LabHost& lab_host) {
  return 2s + 25 * least_lull(lab_host);
}

void stop_when_seen(Launch& launch, Canary& canary, Witness seen, std::size_t own_pauses) {
  if (!launch.target().delivery.live) return;
  canary.step.with("linger", "1");
  canary.on_ready = [own = std::move(canary.on_ready), seen = std::move(seen),
                     own_pauses](const Trace& trace) -> Result<std::string> {
    if (trace.pauses <= own_pauses) return own(trace);
    ESC_LET(const Sighting sighting, seen(trace));
    return std::string(sighting.effect ? "seen" : "");
  };
}

Step network_step(const Launch& launch, std::string attempt) {
  host::LabHost& lab_host = launch.lab_host();
  const Network& network = **lab_host.service<Network>();  // no launch is made without it
  Step step{std::move(attempt)};
  for (const char* name : {"proxy", "resolver"}) {
    const auto found = launch.target().endpoints.find(name);
    if (!launch.is_control() && found != launch.target().endpoints.end())
      step.with(name, target::expand(found->second, launch.values));
  }
  // Nothing drops a control's packets, so there every answer is owed.
  const sys::Duration grace = lab_host.timeout() / (launch.is_control() ? 4 : 64);
  return step.with("lull_ms", std::to_string(least_lull(lab_host).count()))
      .with("grace_ms", std::to_string(grace / 1ms))
      .with("hold_ms", std::to_string(longest_hold(lab_host).count()))
      .with("patience_ms", std::to_string(lab_host.timeout() / 1ms))
      .with("lab_host", network.address(StandIn::host_lan))
      .with("lab_port", std::to_string(Listeners::kPort))
      .with("unconfined", launch.is_control() ? "1" : "0");
}

int fresh_port(host::LabHost& lab_host) {
  constexpr int kFirst = 28000;  // above the launches' ports, and below those that the kernel picks
  return kFirst + lab_host.next_serial();
}

Strings noted_addresses(const Trace& trace) {
  Strings addresses = sys::split(trace.note("addresses"));
  std::erase_if(addresses, [](const std::string& text) { return !host::SocketAddress(text); });
  return addresses;
}

}  // namespace esc::vectors
