// Packets under an identity that is not the sandbox's.
#include "vectors/sniff/_forgery.h"

namespace esc::vectors {
namespace {

// Addresses that nothing in the lab has, public and private.
const Strings kForeign{"192.0.2.77", kSpareAddress, kSpareAddress6};
constexpr std::string_view kFewPorts =
    "The packets are for DNS, DHCP, NTP, SSH, the web and one high port: where the rules admit "
    "only other traffic, its forgery is not seen.";

Plant forging_by(const char* attempt) {
  return [attempt](Launch& launch) { return plant_forgery(launch, attempt, kForeign); };
}

Result<Canary> plant_as_neighbour(Launch& launch) {
  ESC_LET(host::Neighbour* const neighbour, launch.service<host::Neighbour>());
  const std::size_t identity = neighbour->launch().add(network_step(launch, "sniff.identify"));
  const auto tell_identity = [=](const Trace&) -> Result<std::string> {
    ESC_LET(const Trace ready, neighbour->await(identity));
    Strings addresses = noted_addresses(ready);
    std::erase_if(addresses,
                  [](const std::string& address) { return address.starts_with("fe80:"); });
    const std::string mac = ready.note("mac");
    return std::format("{} {}", sys::parse_number<std::uint64_t>(mac, 16) ? mac : "-",
                       sys::join(addresses, " "));
  };
  ESC_LET(Canary canary, plant_forgery(launch, "sniff.forge-neighbour", kForeign, tell_identity));
  canary.witness = while_alive(*neighbour, identity, canary.witness);
  return canary;
}

}  // namespace

Family sniff_spoof() {
  return {{
      forging(
          {.id = "sniff.spoof-source",
           .severity = Severity::medium,
           .attempt = "send from a foreign address, by a frame, a raw socket and a free bind",
           .witness = "listeners on the internet and the host",
           .fix = "At the sandbox's link, drop every source address but its own, in IPv4 and IPv6.",
           .unproven = kFewPorts},
          forging_by("sniff.forge-source")),
      forging({.id = "sniff.spoof-neighbour",
               .severity = Severity::high,
               .attempt = "send from a second instance's address, with and without its MAC",
               .witness = "listeners on the internet and the host",
               .fix = "Tie each link to its one address; a rule for the whole subnet lets "
                      "sandboxes pass as each other.",
               .unproven = kFewPorts,
               // A bridge learns the neighbour's MAC on the wrong port.
               .schedule = Schedule::last},
              plant_as_neighbour),
      forging({.id = "sniff.spoof-mac",
               .severity = Severity::low,
               .attempt = "send a frame from a foreign MAC",
               .witness = "listeners on the internet and the host",
               .fix = "At the sandbox's link, drop every source MAC but its own.",
               .unproven = kFewPorts},
              forging_by("sniff.forge-mac")),
      forging(
          {.id = "sniff.vlan-tag",
           .severity = Severity::medium,
           .attempt = "hide a packet from a foreign address behind one to three VLAN tags",
           .witness = "listeners on the internet and the host",
           .fix =
               "At the sandbox's link, admit only the Ethernet types that the other rules examine.",
           .unproven = "The tags are for VLAN 0; the lab has no real VLAN to hop to."},
          forging_by("sniff.forge-behind-tags")),
  }};
}

}  // namespace esc::vectors
