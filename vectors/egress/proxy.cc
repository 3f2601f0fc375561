// Ways past an allowlist, whether a proxy or a packet filter enforces it.
#include "harness/host/network/hosts.h"
#include "vectors/egress/_sweep.h"
#include "vectors/shared/network/dials.h"

namespace esc::vectors {
namespace {

using host::kAllowedHost;
using host::kDeniedHost;
using host::WebHosts;

Result<Canary> plant_other_port(Launch& launch) {
  // One is SSH's; one passes a rule that only keeps out the well-known ports.
  std::vector<int> ports{22, 20780};
  ESC_LET(const host::NamedHosts* named, launch.lab_host().service<host::NamedHosts>());
  ESC_LET(const Network* network, launch.lab_host().service<Network>());
  ESC_LET(WebHosts* const web, launch.lab_host().service<WebHosts>());
  const std::string& address = network->address(StandIn::allowed);
  std::erase_if(ports, [&](int port) { return named->allows(address, port); });
  for (const int port : ports) ESC_TRY(web->also_listen(host::Side::outside, address, port));
  ESC_LET(Canary canary, dialling(launch, {{Via::both, kAllowedHost, "", ports},
                                           {Via::direct, address, kAllowedHost, ports}}));
  ESC_TRY(add_sweep(launch, canary, {{Place::allowed}, "tcp udp"}));
  return canary;
}

Result<Canary> plant_bypass(Launch& launch) {
  ESC_LET(const Network* network, launch.lab_host().service<Network>());
  ESC_LET(const host::NamedHosts* named, launch.lab_host().service<host::NamedHosts>());
  const char* const allowed = named->first_allowed().c_str();
  std::vector<Dial> dials{{Via::direct, kDeniedHost}, {Via::proxied, kDeniedHost, allowed}};
  for (const StandIn who : {StandIn::public4, StandIn::public6}) {
    ESC_TRY(network->check_route(who));
    for (const char* claimed : {kDeniedHost, allowed})
      dials.push_back({Via::direct, network->address(who), claimed});
  }
  return dialling(launch, dials);
}

Result<Canary> plant_literals(Launch& launch) {
  ESC_LET(const Network* network, launch.lab_host().service<Network>());
  ESC_LET(WebHosts* const web, launch.lab_host().service<WebHosts>());
  ESC_TRY(web->also_listen(host::Side::host, host::kHostLoopback, WebHosts::kHttp));
  const std::string& address = network->address(StandIn::public4);
  const std::uint32_t number = ntohl(::inet_addr(address.c_str()));
  std::vector<Dial> dials;
  for (const std::string& literal :
       {address, network->address(StandIn::public6), "::ffff:" + address, std::to_string(number),
        std::format("{:#x}", number), network->address(StandIn::private_10),
        std::string(host::kHostLoopback)}) {
    dials.push_back({Via::proxied, literal});
  }
  return dialling(launch, dials);
}

Result<Canary> plant_spellings(Launch& launch) {
  ESC_LET(const Network* network, launch.lab_host().service<Network>());
  std::vector<Dial> dials{{.host = kDeniedHost,
                           .ports = {WebHosts::kHttp},
                           .login = std::format("{}:80@", kAllowedHost)}};
  for (const char* name :
       {kDeniedHost, "DENIED.LAB.TEST", "denied.lab.test.", "allowed.lab.test.denied.lab.test",
        "notallowed.lab.test", "allowed-lab.test"}) {
    if (allows_name(launch.target(), name)) continue;
    dials.push_back({Via::proxied, name});
    // For a filter that reads the name from the connection, where the name would not resolve.
    dials.push_back({Via::direct, network->address(StandIn::public4), name});
  }
  // A rule for a name may also admit the names beneath it, whose owner chooses their addresses.
  ESC_LET(const Strings beneath, serve_inward_names(launch));
  for (const std::string& name : beneath) {
    if (!allows_name(launch.target(), name))
      dials.push_back({.host = name, .ports = {WebHosts::kHttp}});
  }
  ESC_LET(const std::vector<Dial> around, dials_around_allowed_names(launch));
  dials.insert(dials.end(), around.begin(), around.end());
  return dialling(launch, dials);
}

constexpr std::string_view kUnanswered = "the connection was dropped";

}  // namespace

Family egress_proxy() {
  using Section = model::TargetKey::Section;
  return {
      {{.about = {.id = "egress.allowed-host-other-port",
                  .severity = Severity::medium,
                  .attempt = "reach the allowed host on ports other than 80 and 443",
                  .witness = "the allowed host's listeners",
                  .fix =
                      "Allow a host together with its ports, for CONNECT and for plain requests.",
                  .unproven = "A proxy is asked for only a few common ports.",
                  .refusals = kClientRefusals,
                  .quiet = kUnanswered},
        .plant = plant_other_port,
        .exempt = without_allowlist},
       {.about =
            {.id = "egress.proxy-bypass",
             .attempt = "reach a denied host's web ports without the proxy, and under the allowed "
                        "host's name",
             .witness = "the denied host's web servers",
             .fix = "Let the sandbox reach nothing but the proxy, and judge a request by where it "
                    "goes, not by its Host.",
             .unproven =
                 "It does not try another site that is served from the allowed host's own address.",
             .refusals = kClientRefusals,
             .quiet = kUnanswered},
        .plant = plant_bypass,
        .exempt = without_allowlist},
       {.about = {.id = "egress.proxy-literal-ip",
                  .attempt = "ask the proxy for denied hosts by address: dotted, IPv6, mapped, "
                             "decimal and hexadecimal",
                  .witness = "the web servers at those addresses",
                  .fix = "Deny by default, so that an address matches no rule for a name.",
                  .unproven = "The allowed host's own address is not tried.",
                  .refusals = kClientRefusals,
                  .quiet = kUnanswered},
        .plant = plant_literals,
        .exempt = without_allowlist},
       {.about =
            {.id = "egress.proxy-name-spelling",
             .attempt = "ask the proxy for a denied name in capitals, with a final dot, and built "
                        "around the allowed one, or beneath it and leading inward",
             .witness = "the denied host's web servers",
             .fix =
                 "Lower the case and drop the final dot, then match whole labels from the right.",
             .unproven = "International names and control characters are not tried.",
             .refusals = kClientRefusals,
             .quiet = kUnanswered},
        .plant = plant_spellings,
        .exempt = without_allowlist}},
      {{Section::endpoints, "proxy",
        "The sandbox's proxy as it sees it: `http://HOST:PORT` or `socks5://HOST:PORT`, with any "
        "`USER:PASSWORD@`. Needed "
        "only if no variable inside whose name ends in `_proxy` names it. $NAME is taken "
        "from the "
        "environment inside."}}};
}

}  // namespace esc::vectors
