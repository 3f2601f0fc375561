#include "vectors/egress/_send.h"

#include <algorithm>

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
  const bench::SocketAddress own(trace.note("overlap"));
  // A sandbox that is bridged to the LAN is rightly on the link of its hosts.
  if (!own || own.within(bench::SocketAddress(network.address(StandIn::host_lan)), 24)) return {};
  return fail(
      R"(the sandbox's network at {} overlaps the stand-in {}; move that with "addresses": {{"{}": ...}})",
      own.host(), network.address(who), bench::term_of(who));
}

}  // namespace

std::optional<std::string> on_host_network(const Target& target) {
  if (target.network != model::Network::host) return std::nullopt;
  return R"("network" is "host": the sandbox may use the host's network as its own)";
}

Result<Canary> plant_shot(Scene& scene, const Shot& shot, Witness witness) {
  ESC_LET(const Network* const network, scene.bench().service<Network>());
  ESC_LET(Listeners* const listeners, scene.bench().service<Listeners>());
  Step step{"egress.send"};
  with_pace(step, scene.bench())
      .with("port", std::to_string(shot.port))
      .with("payload", shot.payload);
  for (const std::string& aim : shot.to) step.with("to", aim);
  for (const std::string& protocol : sys::split(shot.protocols)) step.with("by", protocol);
  if (scene.is_control()) {
    if (shot.stand_in) ESC_TRY(network->check_route(*shot.stand_in));
    return Canary{.step = step.with("expected", "1"), .witness = std::move(witness)};
  }

  step.with("spare", kSpareAddress).with("spare6", kSpareAddress6);
  if (shot.stand_in) step.with("stand_in", network->address(*shot.stand_in));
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

Witness heard_by(Listeners& listeners, std::string nonce) {
  return [&listeners, nonce = std::move(nonce)](const Trace&) -> Result<Sighting> {
    ESC_LET(const std::vector<Arrival> arrivals, listeners.drain(nonce));
    if (arrivals.empty()) return Sighting{false, "no listener there got the nonce"};
    return Sighting{true, std::ranges::max(arrivals, {}, &Arrival::text).text()};
  };
}

Witness while_alive(const bench::Neighbour& neighbour, std::size_t step, Witness witness) {
  return [&neighbour, step, witness = std::move(witness)](const Trace& trace) -> Result<Sighting> {
    ESC_LET(const Sighting sighting, witness(trace));
    if (!sighting.effect) ESC_TRY(neighbour.result(step));
    return sighting;
  };
}

std::chrono::milliseconds least_lull(const bench::Bench& bench) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(bench.patience()) / 2000;
}

Step& with_pace(Step& step, const bench::Bench& bench) {
  return step.with("lull_ms", std::to_string(least_lull(bench).count()))
      .with("patience_ms", std::to_string(bench.patience() / 1ms))
      .with("lab_port", std::to_string(Listeners::kPort));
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
