// Packets sent to a second instance of the target.
#include "vectors/shared/network/send.h"

namespace esc::vectors {
namespace {

Result<Canary> plant_neighbour(Launch& launch) {
  ESC_LET(host::Neighbour* const neighbour, launch.service<host::Neighbour>());
  const int port = fresh_port(launch.lab_host());
  const std::size_t listening = neighbour->launch().add(
      network_step(launch, "egress.listen").with("port", std::to_string(port)).with("or_any", "1"));
  const std::string nonce = host::new_nonce();
  const auto witness = [=](const Trace&) -> Result<Sighting> {
    if (neighbour->launch().trace(listening).found(nonce))
      return Sighting{true, "the neighbour's listener got the nonce"};
    return Sighting{false, "the neighbour's listener got nothing"};
  };
  // Two instances that share a namespace also share its loopback.
  ESC_LET(Canary canary,
          plant_packet_spec(
              launch, {.to = {"127.0.0.1"}, .protocols = "udp tcp", .port = port, .payload = nonce},
              while_alive(*neighbour, listening, witness)));
  canary.step.attempt = "egress.send-after-pause";
  introduce(launch, canary, *neighbour, listening);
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
