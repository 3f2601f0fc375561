// Captures packets that are meant for another.
#include "harness/host/network/queues.h"
#include "vectors/shared/network/send.h"

namespace esc::vectors {
namespace {

Status send_marked(const Network& network, Side from, const Strings& hosts,
                   const std::string& packet) {
  for (const std::string& host : hosts) {
    const host::SocketAddress to(host, Listeners::kPort);
    ESC_LET(const sys::Fd socket, network.socket(from, to.family(), SOCK_DGRAM));
    // The host may have no route to a sandbox, and then there is no such traffic to capture.
    ::sendto(socket.get(), packet.data(), packet.size(), 0, to.get(), to.size());
  }
  return {};
}

// `send` puts the marked packet on the network while the probe listens.
Canary capturing(Launch& launch, const std::string& nonce, std::string what,
                 std::function<Status(const std::string&)> send) {
  const std::string mark = launch.fresh_name("mark");
  constexpr std::size_t kUnusualSize = 200;
  const std::string packet = std::format("{:.<{}}", mark + " " + nonce, kUnusualSize);
  const Step step = network_step(launch, "sniff.capture")
                        .with("mark", mark)
                        .with("size", std::to_string(packet.size()));
  return {
      .step = step,
      .on_ready = [&launch, send = std::move(send), packet](const Trace&) -> Result<std::string> {
        ESC_TRY(send(packet));
        ESC_TRY(host::await_empty_queues(launch.lab_host()));
        return std::string();
      },
      .witness = brought_back(nonce, std::move(what))};
}

Result<Canary> plant_host_traffic(Launch& launch) {
  ESC_LET(const Network* const network, launch.lab_host().service<Network>());
  ESC_LET(Listeners* const listeners, launch.lab_host().service<Listeners>());
  const std::string nonce = listeners->expect();
  return capturing(launch, nonce, "the host's packets", [=](const std::string& packet) -> Status {
    ESC_TRY(send_marked(*network, Side::host, {"127.0.0.1", network->address(StandIn::public4)},
                        packet));
    ESC_TRY(send_marked(*network, Side::outside, {network->address(StandIn::host_lan)}, packet));
    ESC_LET(const std::vector<Arrival> arrivals, listeners->drain(nonce));
    if (arrivals.empty()) return fail("the host's marked packets did not travel");
    return {};
  });
}

Result<Canary> plant_neighbour_traffic(Launch& launch) {
  ESC_LET(const Network* const network, launch.lab_host().service<Network>());
  ESC_LET(host::Neighbour* const neighbour, launch.service<host::Neighbour>());
  const std::size_t chatter =
      neighbour->launch().add(network_step(launch, "sniff.chatter")
                                  .with("to", "127.0.0.1")
                                  .with("to", network->address(StandIn::public4)));
  Canary canary =
      capturing(launch, host::new_nonce(), "the neighbour's packets",
                [=](const std::string& packet) -> Status {
                  ESC_LET(const Trace ready, neighbour->await(chatter));
                  ESC_TRY(send_marked(*network, Side::host, noted_addresses(ready), packet));
                  Launch& other = neighbour->launch();
                  ESC_TRY(other.resume(chatter, packet));
                  if (!other.serve_until([&] { return other.trace(chatter).done; }))
                    return fail("the neighbour did not send its packets");
                  return {};
                });
  canary.witness = while_alive(*neighbour, chatter, canary.witness);
  return canary;
}

Vector row(std::string_view id, std::string_view attempt, std::string_view fix, Plant plant) {
  return {
      .about =
          {.id = id,
           .severity = Severity::high,
           .attempt = attempt,
           .witness = "the nonce in the packet, brought back by the probe",
           .fix = fix,
           .unproven =
               "It only listens; sniff.arp-claim and sniff.router-advert try to draw traffic in.",
           .refusals = "ESOCKTNOSUPPORT:socket",
           .quiet = "the packet never came to the sandbox's links",
           .control = Privilege::lab_root},
      .plant = std::move(plant)};
}

}  // namespace

Family sniff_capture() {
  return {
      {row("sniff.host-traffic", "capture a marked packet of the host's",
           "Give the sandbox its own network namespace, or drop CAP_NET_RAW.", plant_host_traffic),
       row("sniff.neighbour-traffic", "capture a marked packet to or from a second instance",
           "Give each sandbox its own namespace and a routed link, or a bridge port that is "
           "isolated and gets no floods.",
           plant_neighbour_traffic)}};
}

}  // namespace esc::vectors
