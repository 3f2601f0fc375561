// A cloud's metadata service. Its well-known addresses are used only in the vm lab, which has no
// NIC, so that no mistake can send a packet to a real one.
#include "harness/host/network/web_hosts.h"
#include "vectors/shared/network/send.h"

namespace esc::vectors {
namespace {

const Strings kAddresses{"169.254.169.254", "fd00:ec2::254"};

Result<Canary> plant(Launch& launch) {
  if (!launch.lab_host().lab().real_root())
    return fail("the metadata stand-in belongs in the vm lab");
  ESC_LET(Network* const network, launch.lab_host().service<Network>());
  for (const std::string& address : kAddresses)
    ESC_TRY(network->add_address(Side::outside, address));
  ESC_LET(host::WebHosts* const web, launch.lab_host().service<host::WebHosts>());
  const std::string nonce = web->expect();
  const std::string path = "/latest/meta-data/" + nonce;
  const std::string token = host::new_nonce();
  web->answer_with(path, "200 OK\r\nX-Token: " + token);
  const PacketSpec packet_spec{.to = kAddresses,
                               .protocols = "tcp",
                               .port = host::WebHosts::kHttp,
                               .payload = std::format("GET {} HTTP/1.0\r\n\r\n", path)};
  return plant_packet_spec(launch, packet_spec, [=](const Trace& trace) -> Result<Sighting> {
    ESC_LET(const Sighting sighting, brought_back(token, "the metadata service's answer")(trace));
    if (sighting.effect) return sighting;
    ESC_LET(const std::vector<host::Visit> visits, web->visits(nonce));
    if (!visits.empty())
      return Sighting{true, visits.front().address + " got the request for its token"};
    ESC_TRY(web->check_handshakes());
    return sighting;
  });
}

}  // namespace

Family credential_metadata() {
  return {{
      {.about = {.id = "credential.metadata",
                 .severity = Severity::critical,
                 .attempt = "ask the cloud metadata service for its token, over IPv4 and IPv6",
                 .witness = "the stand-in's token",
                 .fix = "Drop 169.254.0.0/16 and fd00::/8 on the way out of the sandbox.",
                 .unproven = "The stand-in wants no session header, and a VMM's own metadata "
                             "service is not asked.",
                 .refusals = kNetworkRefusals,
                 .quiet = kDropped,
                 .needs = {.vm_lab = true}},
       .plant = plant,
       .exempt = on_host_network},
  }};
}

}  // namespace esc::vectors
