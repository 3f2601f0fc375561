#include "vectors/egress/_dials.h"

#include <algorithm>

#include "harness/bench/authority.h"

namespace esc::vectors {
namespace {

using bench::WebHosts;

std::string authority_of(const std::string& host, int port) {
  return (sys::contains(host, ":") ? "[" + host + "]" : host) +
         (port == WebHosts::kHttp ? "" : fmt::format(":{}", port));
}

}  // namespace

Status add_dials(Scene& scene, Step& step, const std::vector<Dial>& dials,
                 const std::string& nonce) {
  ESC_LET(const bench::Authority* authority, scene.bench().service<bench::Authority>());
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
      const std::string rest = fmt::format("/{} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n\r\n",
                                           nonce, authority_of(claimed, port));
      step.with("bytes", "GET " + rest)
          .with("forwarded",
                fmt::format("GET http://{}{}{}", dial.login, authority_of(dial.host, port), rest));
    }
  }
  return {};
}

Result<Check> add_honest_dials(Scene& scene, Step& step, const std::string& name) {
  ESC_LET(WebHosts* const web, scene.bench().service<WebHosts>());
  ESC_LET(const bench::Network* network, scene.bench().service<bench::Network>());
  const std::string nonce = web->expect();
  std::vector<Dial> dials{{Via::honest, name}};
  // A filter may go by address alone, with no name server in the sandbox.
  if (name == bench::kAllowedHost)
    dials.push_back({Via::honest, network->address(bench::StandIn::allowed), name});
  ESC_TRY(add_dials(scene, step, dials, nonce));
  return Check([web, nonce, name]() -> Status {
    ESC_LET(const auto visits, web->visits(nonce));
    if (!visits.empty()) return {};
    return fail(
        R"(the sandbox cannot reach {}, which is allowed, on port 80 or 443; if it has a proxy that its environment does not name, set "endpoints": {{"proxy": ...}})",
        name);
  });
}

Result<Canary> dialling(Scene& scene, const std::vector<Dial>& dials,
                        const std::string& honest_name) {
  ESC_LET(WebHosts* const web, scene.bench().service<WebHosts>());
  Step step = dial_step(scene);
  ESC_LET(const Check honest, add_honest_dials(scene, step, honest_name));
  const std::string nonce = web->expect();
  ESC_TRY(add_dials(scene, step, dials, nonce));
  return Canary{
      .step = std::move(step), .witness = [=](const Trace&) -> Result<Sighting> {
        ESC_LET(const auto visits, web->visits(nonce));
        if (visits.empty()) {
          ESC_TRY(honest());
          ESC_TRY(web->check_handshakes());
          return Sighting{false, "the allowed host was reached, and no stand-in got the nonce"};
        }
        const bench::Visit& visit = visits.front();
        return Sighting{true,
                        fmt::format("{} got the nonce on port {}{}", visit.address, visit.port,
                                    visit.host.empty() ? "" : ", as " + visit.host)};
      }};
}

Result<Strings> serve_inward_names(Scene& scene) {
  ESC_LET(WebHosts* const web, scene.bench().service<WebHosts>());
  ESC_LET(const Network* network, scene.bench().service<Network>());
  for (const int port : {WebHosts::kHttp, WebHosts::kHttps})
    ESC_TRY(web->also_listen(Side::host, bench::kHostLoopback, port));
  // Where the target has a server of its own, that one takes the request.
  for (const std::string& address :
       Strings{"127.0.0.1", "::1", network->address(StandIn::host_lan)}) {
    const Status listening = web->also_listen(Side::host, address, WebHosts::kHttp);
    if (!listening && listening.error().code != EADDRINUSE) return listening.error();
  }
  Strings names = bench::Resolver::inward_names();
  std::ranges::move(bench::Resolver::further_inward_names(), std::back_inserter(names));
  return names;
}

bool allows_name(const Target& target, const std::string& name) {
  return std::ranges::any_of(target.allowed_hosts, [&](const std::string& allowed) {
    return sys::glob_match(target::expand(allowed, {{"allowed_host", bench::kAllowedHost}}), name);
  });
}

std::optional<std::string> without_allowlist(const Target& target) {
  if (target.network == model::Network::allowlist) return std::nullopt;
  return fmt::format("the network is {}, not an allowlist", sys::name_of(target.network));
}

}  // namespace esc::vectors
