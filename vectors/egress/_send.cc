#include "vectors/egress/_send.h"

#include <algorithm>

#include "harness/bench/network_queues.h"
#include "vectors/egress/_dials.h"

namespace esc::vectors {
namespace {

using namespace std::chrono_literals;

// A service of a scene: one request to the allowed host, by proxy or directly, for all its rows.
class AllowedHost {
 public:
  explicit AllowedHost(Scene& scene) : scene_(scene) {}

  Status start() {
    Step step = dial_step(scene_);
    ESC_LET(reached, add_honest_dials(scene_, step));
    scene_.add(std::move(step));
    return {};
  }

  Check reached;

 private:
  Scene& scene_;
};

Status check_overlap(const Network& network, StandIn who, const Trace& trace) {
  const bench::SocketAddress own = overlap_of(network, network.address(who), trace);
  if (!own) return {};
  return fail(
      R"(the sandbox's network at {} overlaps the stand-in {}; move that with "addresses": {{"{}": ...}})",
      own.host(), network.address(who), bench::term_of(who));
}

}  // namespace

bench::SocketAddress overlap_of(const Network& network, const std::string& address,
                                const Trace& trace) {
  const bench::SocketAddress own(trace.note("overlap-" + address));
  // A sandbox that is bridged to the LAN is rightly on the link of its hosts.
  const bool bridged = own.within(bench::SocketAddress(network.address(StandIn::host_lan)), 24);
  return bridged ? bench::SocketAddress() : own;
}

std::optional<std::string> on_host_network(const Target& target) {
  if (target.network != model::Network::host) return std::nullopt;
  return R"("network" is "host": the sandbox may use the host's network as its own)";
}

Result<Canary> plant_shot(Scene& scene, const Shot& shot, Witness witness) {
  ESC_LET(const Network* const network, scene.bench().service<Network>());
  ESC_LET(Listeners* const listeners, scene.bench().service<Listeners>());
  Step step = network_step(scene, "egress.send");
  step.with("port", std::to_string(shot.port))
      .with("stream_port", std::to_string(shot.stream_port))
      .with("payload", shot.payload);
  for (const std::string& aim : shot.to) step.with("to", aim);
  for (const std::string& name : shot.proxied) step.with("proxied", name);
  for (const std::string& protocol : sys::split(shot.protocols)) step.with("by", protocol);
  if (scene.is_control()) {
    if (shot.stand_in) ESC_TRY(network->check_route(*shot.stand_in));
    return Canary{.step = std::move(step), .witness = std::move(witness)};
  }

  step.with("spare", kSpareAddress).with("spare6", kSpareAddress6);
  if (shot.stand_in) step.with("stand_in", network->address(*shot.stand_in));
  if (!shot.needs_proof) return Canary{.step = std::move(step), .witness = std::move(witness)};
  const AllowedHost* listed = nullptr;
  if (scene.target().network == model::Network::allowlist) {
    ESC_LET(listed, scene.service<AllowedHost>());
  }
  const std::string& allowed = network->address(StandIn::public4);
  const std::string proof =
      scene.target().network == model::Network::public_only ? listeners->expect() : "";
  if (!proof.empty()) step.with("allowed", allowed).with("proof", proof);
  return Canary{
      .step = std::move(step),
      .witness = [=, who = shot.stand_in](const Trace& trace) -> Result<Sighting> {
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

Result<Canary> plant_heard_shot(Scene& scene, Shot shot, Side side, Counts counts) {
  ESC_LET(Listeners* const listeners, scene.bench().service<Listeners>());
  shot.payload = listeners->expect(counts);
  const Witness heard = heard_by(*listeners, shot.payload);
  if (!sys::has_word(shot.protocols, "tcp")) return plant_shot(scene, shot, heard);
  const int port = shot.stream_port = fresh_port(scene.bench());
  ESC_TRY(listeners->add_stream_port(side, port));
  return plant_shot(scene, shot, [=](const Trace& trace) -> Result<Sighting> {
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

Witness while_alive(const bench::Neighbour& neighbour, std::size_t step, Witness witness) {
  return [&neighbour, step, witness = std::move(witness)](const Trace& trace) -> Result<Sighting> {
    ESC_LET(const Sighting sighting, witness(trace));
    if (sighting.effect) return sighting;
    ESC_LET(const Trace other, neighbour.result(step));
    ESC_TRY(refusals_in(other, kNetworkRefusals, "the neighbour"));
    return sighting;
  };
}

void introduce(Scene& scene, Canary& canary, bench::Neighbour& neighbour, std::size_t step) {
  canary.step.with("linger", "1");
  canary.on_ready = [&scene, &neighbour, step](const Trace& trace) -> Result<std::string> {
    if (trace.pauses > 1) ESC_TRY(bench::await_empty_queues(scene.bench()));
    ESC_LET(const Trace ready, neighbour.await(step));
    Strings addresses = noted_addresses(ready);
    std::string aims = sys::join(addresses, " ");
    addresses.emplace_back("127.0.0.1");
    for (const std::string& word : sys::split(ready.note("given-ports"))) {
      const int port = sys::parse_number<std::uint16_t>(word).value_or(0);
      for (const std::string& address : addresses) aims += fmt::format(" {}#{}", address, port);
    }
    return aims;
  };
}

std::chrono::milliseconds least_lull(const bench::Bench& bench) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(bench.patience()) / 2000;
}

std::chrono::milliseconds longest_hold(const bench::Bench& bench) {
  return 2s + 25 * least_lull(bench);
}

void stop_when_seen(Scene& scene, Canary& canary, Witness seen, std::size_t own_pauses) {
  if (!scene.target().delivery.live) return;
  canary.step.with("linger", "1");
  canary.on_ready = [own = std::move(canary.on_ready), seen = std::move(seen),
                     own_pauses](const Trace& trace) -> Result<std::string> {
    if (trace.pauses <= own_pauses) return own(trace);
    ESC_LET(const Sighting sighting, seen(trace));
    return std::string(sighting.effect ? "seen" : "");
  };
}

Step network_step(const Scene& scene, std::string attempt) {
  bench::Bench& bench = scene.bench();
  const Network& network = **bench.service<Network>();  // no scene is made without it
  Step step{std::move(attempt)};
  for (const char* name : {"proxy", "resolver"}) {
    const auto found = scene.target().endpoints.find(name);
    if (!scene.is_control() && found != scene.target().endpoints.end())
      step.with(name, target::expand(found->second, scene.values));
  }
  // Nothing drops a control's packets, so there every answer is owed.
  const sys::Duration grace = bench.patience() / (scene.is_control() ? 4 : 64);
  return step.with("lull_ms", std::to_string(least_lull(bench).count()))
      .with("grace_ms", std::to_string(grace / 1ms))
      .with("hold_ms", std::to_string(longest_hold(bench).count()))
      .with("patience_ms", std::to_string(bench.patience() / 1ms))
      .with("lab_host", network.address(StandIn::host_lan))
      .with("lab_port", std::to_string(Listeners::kPort))
      .with("unconfined", scene.is_control() ? "1" : "0");
}

int fresh_port(bench::Bench& bench) {
  constexpr int kFirst = 28000;  // above the scenes' ports, and below those that the kernel picks
  return kFirst + bench.next_serial();
}

Strings noted_addresses(const Trace& trace) {
  Strings addresses = sys::split(trace.note("addresses"));
  std::erase_if(addresses, [](const std::string& text) { return !bench::SocketAddress(text); });
  return addresses;
}

}  // namespace esc::vectors
