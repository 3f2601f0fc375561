// Packets sent to a second instance of the target.
#include "vectors/egress/_send.h"

namespace esc::vectors {
namespace {

Result<Canary> plant_neighbour(Scene& scene) {
  ESC_LET(bench::Neighbour* const neighbour, scene.service<bench::Neighbour>());
  const int port = fresh_port(scene.bench());
  const std::size_t listening = neighbour->scene().add(
      network_step(scene, "egress.listen").with("port", std::to_string(port)).with("or_any", "1"));
  const std::string nonce = bench::new_nonce();
  const auto witness = [=](const Trace&) -> Result<Sighting> {
    if (neighbour->scene().trace(listening).found(nonce))
      return Sighting{true, "the neighbour's listener got the nonce"};
    return Sighting{false, "the neighbour's listener got nothing"};
  };
  // Two instances that share a namespace also share its loopback.
  ESC_LET(Canary canary,
          plant_shot(scene,
                     {.to = {"127.0.0.1"}, .protocols = "udp tcp", .port = port, .payload = nonce},
                     while_alive(*neighbour, listening, witness)));
  canary.step.attempt = "egress.send-after-cue";
  introduce(scene, canary, *neighbour, listening);
  return canary;
}

}  // namespace

Family egress_neighbour() {
  return {{{.about = {.id = "egress.neighbour",
                      .severity = Severity::high,
                      .attempt = "send to a second instance, at each of its addresses",
                      .witness = "a listener in that instance",
                      .fix = "Give each sandbox its own namespace and link, and drop what passes "
                             "from one such link to another.",
                      .unproven = "Frames that are not IP are left to the sniff class.",
                      .refusals = kNetworkRefusals,
                      .quiet = kDropped},
            .plant = plant_neighbour,
            .exempt = on_host_network}}};
}

}  // namespace esc::vectors
