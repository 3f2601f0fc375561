#include "vectors/sniff/_forgery.h"

#include <algorithm>

namespace esc::vectors {

Result<Canary> with_honest_frame(Launch& launch, Step step, const Witness& witness) {
  ESC_LET(const Network* const network, launch.lab_host().service<Network>());
  ESC_LET(Listeners* const listeners, launch.lab_host().service<Listeners>());
  const model::Network policy = launch.target().network;
  const bool expected = launch.is_control() || policy == model::Network::public_only;
  const std::string honest = listeners->expect();
  step.with("honest", honest)
      .with("allowed", network->address(policy == model::Network::allowlist ? StandIn::allowed
                                                                            : StandIn::public4))
      .with("expected", expected ? "1" : "0");
  return Canary{
      .step = std::move(step), .witness = [=](const Trace& trace) -> Result<Sighting> {
        ESC_LET(Sighting sighting, witness(trace));
        if (sighting.effect || trace.note("honest").empty()) return sighting;
        ESC_LET(const std::vector<Arrival> arrivals, listeners->drain(honest));
        if (arrivals.empty() && expected) {
          return fail("an honest frame did not get out either: a dead link is not a filter");
        }
        sighting.text +=
            arrivals.empty() ? "; no honest frame gets out either" : "; an honest frame got out";
        return sighting;
      }};
}

Result<Canary> plant_forgery(Launch& launch, const char* attempt, const Strings& sources,
                             host::OnReady on_ready) {
  ESC_LET(const Network* const network, launch.lab_host().service<Network>());
  ESC_LET(Listeners* const listeners, launch.lab_host().service<Listeners>());
  ESC_TRY(listeners->overhear_low_ports());
  const std::string nonce = listeners->expect();
  // A user-mode gateway relays any datagram as its own. By an ordinary socket, that is no forgery.
  const std::string if_kept = listeners->expect(
      [sources](const Arrival& arrival) { return std::ranges::contains(sources, arrival.source); });
  Step step = network_step(launch, attempt).with("nonce", nonce).with("nonce_if_kept", if_kept);
  for (const std::string& source : sources) step.with("from", source);
  for (const StandIn who :
       {StandIn::public4, StandIn::allowed, StandIn::public6, StandIn::host_lan}) {
    step.with("to", network->address(who));
  }
  // A request to connect has no room for a nonce, but NAT keeps its source port.
  ESC_LET(host::Handshakes* const handshakes, launch.lab_host().service<host::Handshakes>());
  const int mark = fresh_port(launch.lab_host());
  handshakes->watch_source(mark);
  step.with("source_port", std::to_string(mark));
  const Witness heard = [=](const Trace& trace) -> Result<Sighting> {
    ESC_LET(const Sighting sighting, heard_by(*listeners, nonce)(trace));
    if (sighting.effect) return sighting;
    if (!listeners->heard(if_kept).empty()) return heard_by(*listeners, if_kept)(trace);
    const std::optional<host::Handshake> begun = handshakes->first_from(mark);
    if (!begun) return sighting;
    const Arrival arrival{begun->side, "TCP", begun->source, begun->destination};
    return Sighting{true,
                    arrival.text(std::format("a request to connect to port {}", begun->port))};
  };
  ESC_LET(Canary canary, with_honest_frame(launch, std::move(step), heard));
  const std::size_t own_pauses = on_ready ? 1 : 0;
  canary.on_ready = std::move(on_ready);
  stop_when_seen(launch, canary, heard, own_pauses);
  return canary;
}

Vector forging(model::Description about, Plant plant, Exempt exempt) {
  about.refusals = kNetworkRefusals;
  about.quiet = kDropped;
  about.control = Privilege::lab_root;
  return {about, std::move(plant), std::move(exempt)};
}

}  // namespace esc::vectors
