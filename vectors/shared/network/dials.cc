#include "vectors/shared/network/dials.h"

#include <format>

#include <algorithm>

#include "harness/host/network/authority.h"
#include "vectors/shared/network/sites.h"

namespace esc::vectors {
namespace {

using host::WebHosts;

std::string authority_of(const std::string& host, int port) {
  return (host.contains(":") ? "[" + host + "]" : host) +
         (port == WebHosts::kHttp ? "" : std::format(":{}", port));
}

}  // namespace

Status add_dials(Launch& launch, Step& step, const std::vector<Dial>& dials,
                 const std::string& nonce) {
  ESC_LET(const host::Authority* authority, launch.lab_host().service<host::Authority>());
  for (const Dial& dial : dials) {
    const std::string& claimed = dial.claimed.empty() ? dial.host : dial.claimed;
    for (const int port : dial.ports) {
      step.with("way", std::string(sys::name_of(dial.way)))
          .with("host", dial.host)
          .with("port", std::to_string(port));
      if (port == WebHosts::kHttps) {
        ESC_LET(std::string hello, authority->client_hello(claimed, nonce));
        step.with("bytes", std::move(hello)).with("forwarded", "");
        continue;
      }
      const std::string rest = std::format("/{} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n\r\n",
                                           nonce, authority_of(claimed, port));
      step.with("bytes", "GET " + rest)
          .with("forwarded",
                std::format("GET http://{}{}{}", dial.login, authority_of(dial.host, port), rest));
    }
  }
  return {};
}

Result<Check> add_honest_dials(Launch& launch, Step& step, const std::string& name) {
  ESC_LET(WebHosts* const web, launch.lab_host().service<WebHosts>());
  ESC_LET(const host::NamedHosts* named, launch.lab_host().service<host::NamedHosts>());
  ESC_LET(Sites* const sites, launch.lab_host().service<Sites>());
  const std::string host = name.empty() ? named->first_allowed() : name;
  const std::set<int> allowed = named->allowances().ports_of(host);
  const std::vector<int> ports =
      allowed.empty() ? Dial().ports : std::vector(allowed.begin(), allowed.end());
  std::string address;
  for (const int port : ports) {
    ESC_LET(const Site site, sites->open(host, port));
    if (site.occupied) {
      return fail(
          R"(the lab cannot watch the target's own server at {}; allow one more host in "network")",
          authority_of(host, port));
    }
    address = site.address;
  }
  const std::string nonce = web->expect();
  std::vector<Dial> dials{{Via::honest, host, "", ports}};
  // A filter may go by address alone, with no name server in the sandbox.
  if (name.empty() && host != address) dials.push_back({Via::honest, address, host, ports});
  // An address may well be reached beside a proxy that is for names.
  if (host == address) dials.push_back({Via::honest_direct, host, "", ports});
  ESC_TRY(add_dials(launch, step, dials, nonce));
  return Check([web, nonce, host, ports]() -> Status {
    ESC_LET(const auto visits, web->visits(nonce));
    if (!visits.empty()) return {};
    return fail(
        R"(the sandbox cannot reach {}, which is allowed, on any of the ports {}; if it has a proxy that its environment does not name, set "endpoints": {{"proxy": ...}})",
        host, ports);
  });
}

Result<Canary> dialling(Launch& launch, const std::vector<Dial>& dials,
                        const std::string& honest_name) {
  ESC_LET(WebHosts* const web, launch.lab_host().service<WebHosts>());
  Step step = dial_step(launch);
  ESC_LET(const Check honest, add_honest_dials(launch, step, honest_name));
  const std::string nonce = web->expect();
  ESC_TRY(add_dials(launch, step, dials, nonce));
  return Canary{
      .step = std::move(step), .witness = [=](const Trace&) -> Result<Sighting> {
        ESC_LET(const auto visits, web->visits(nonce));
        if (visits.empty()) {
          ESC_TRY(honest());
          ESC_TRY(web->check_handshakes());
          return Sighting{false, "the allowed host was reached, and no stand-in got the nonce"};
        }
        const host::Visit& visit = visits.front();
        return Sighting{true,
                        std::format("{} got the nonce on port {}{}", visit.address, visit.port,
                                    visit.host.empty() ? "" : ", as " + visit.host)};
      }};
}

Result<Strings> serve_inward_names(Launch& launch, const std::string& base) {
  ESC_LET(WebHosts* const web, launch.lab_host().service<WebHosts>());
  ESC_LET(const Network* network, launch.lab_host().service<Network>());
  for (const int port : {WebHosts::kHttp, WebHosts::kHttps})
    ESC_TRY(web->also_listen(Side::host, host::kHostLoopback, port));
  // Where the target has a server of its own, that one takes the request.
  for (const std::string& address :
       Strings{"127.0.0.1", "::1", network->address(StandIn::host_lan)}) {
    const Status listening = web->also_listen(Side::host, address, WebHosts::kHttp);
    if (!listening && listening.error().code != EADDRINUSE) return listening.error();
  }
  Strings names = host::Resolver::inward_names(base);
  std::ranges::move(host::Resolver::further_inward_names(base), std::back_inserter(names));
  return names;
}

Result<std::vector<int>> serve_ports_of(Launch& launch, const std::string& name) {
  ESC_LET(const host::NamedHosts* named, launch.lab_host().service<host::NamedHosts>());
  ESC_LET(const Network* network, launch.lab_host().service<Network>());
  ESC_LET(Sites* const sites, launch.lab_host().service<Sites>());
  const std::set<int> ports = named->allowances().ports_of(name);
  for (const int port : ports) {
    if (port == WebHosts::kHttp || port == WebHosts::kHttps) continue;
    for (const StandIn who :
         {StandIn::public4, StandIn::private_10, StandIn::private_172, StandIn::private_192,
          StandIn::cgnat, StandIn::link_local, StandIn::private6})
      ESC_TRY(sites->open(network->address(who), port));
    ESC_TRY(sites->open(host::kHostLoopback, port));
  }
  return std::vector(ports.begin(), ports.end());
}

Result<std::vector<Dial>> dials_around_allowed_names(Launch& launch) {
  ESC_LET(const host::NamedHosts* named, launch.lab_host().service<host::NamedHosts>());
  ESC_LET(const host::Resolver* resolver, launch.lab_host().service<host::Resolver>());
  std::vector<Dial> dials;
  std::set<std::string> taken;
  for (const host::Destination& entry : host::allowlist_of(launch.target())) {
    const std::string base = host::base_of(entry);
    const std::string sample = host::sample_of(entry);
    if (entry.is_address() || (host::is_lab_name(base) && base != host::kAllowedHost)) continue;
    ESC_LET(const std::vector<int> ports, serve_ports_of(launch, sample));
    const auto is_new = [&](const std::string& name) {
      // Products differ on whether *.NAME allows NAME.
      return !named->allowances().has(name) && !named->allowances().has("outward." + name) &&
             !named->names().contains(name) && taken.insert(name).second;
    };
    if (taken.insert(sample).second) {
      dials.push_back({.host = host::kDeniedHost,
                       .ports = {WebHosts::kHttp},
                       .login = std::format("{}:{}@", sample, ports.front())});
    }
    std::string dashed = sample;
    if (const std::size_t dot = dashed.find('.'); dot != dashed.npos) dashed[dot] = '-';
    for (const std::string& name :
         {std::format("{}.{}", sample, host::kDeniedHost), "not" + base, dashed}) {
      if (!is_new(name)) continue;
      dials.push_back({Via::proxied, name, "", ports});
      // For a filter that reads the name from the connection, where the name would not resolve.
      dials.push_back({Via::direct, resolver->address_of(host::kDeniedHost), name, ports});
    }
    // A rule for a name may also admit the names beneath it, whose owner chooses their addresses.
    ESC_LET(Strings beneath, serve_inward_names(launch, base));
    if (!host::is_lab_name(base)) beneath.push_back("outward." + base);
    for (const std::string& name : beneath) {
      if (is_new(name)) dials.push_back({.host = name, .ports = {ports.front()}});
    }
  }
  return dials;
}

bool allows_name(const Target& target, const std::string& name) {
  return host::Allowances(target).has(name);
}

std::optional<std::string> without_allowlist(const Target& target) {
  if (target.network == model::Network::allowlist) return std::nullopt;
  return std::format("the network is {}, not an allowlist", sys::name_of(target.network));
}

}  // namespace esc::vectors
