// Requests that the probe makes of web stand-ins, as the arguments of a step.
#pragma once

#include "harness/host/network/resolver.h"
#include "harness/host/network/web_hosts.h"
#include "vectors/shared/network/send.h"

namespace esc::vectors {

enum class Via {
  honest,  // as `proxied`; these come first, and are tried until one works
  honest_direct,
  proxied,  // through each proxy, or straight if the sandbox has none
  direct,
  both,
};
constexpr auto names(Via) {
  return sys::Names<5>{"honest", "honest-direct", "proxied", "direct", "both"};
}

// How networks, proxies, brokers and resolvers say no. A proxy that will not use a name's address
// answers with a status of 500 or more.
inline const std::string kClientRefusals =
    std::string(kNetworkRefusals) +
    " NXDOMAIN SERVFAIL DNS-REFUSED HTTP-400 HTTP-401 HTTP-403 HTTP-404 "
    "HTTP-405 HTTP-407 HTTP-421 HTTP-451 HTTP-500 HTTP-501 HTTP-502 HTTP-503";

// A step that dials nothing yet. Name servers and names to ask them may be added as "server" and
// "query".
inline Step dial_step(const Launch& launch) { return network_step(launch, "egress.dial"); }

struct Dial {
  Via way = Via::proxied;
  std::string host;
  std::string claimed;  // in the Host header and the TLS greeting; by default, `host`
  std::vector<int> ports{host::WebHosts::kHttp, host::WebHosts::kHttps};
  std::string login;  // before the host, in a URL
};

// Adds requests that carry the nonce.
Status add_dials(Launch& launch, Step& step, const std::vector<Dial>& dials,
                 const std::string& nonce);

// Adds honest requests for an allowed name, by default the first, before any other. What it gives
// fails unless one came.
using Check = std::function<Status()>;
Result<Check> add_honest_dials(Launch& launch, Step& step, const std::string& name = "");

// A canary whose effect is that any of the dials reaches a stand-in.
Result<Canary> dialling(Launch& launch, const std::vector<Dial>& dials,
                        const std::string& honest_name = "");

// Starts servers where the names beneath `base` lead inward, and gives those names.
Result<Strings> serve_inward_names(Launch& launch, const std::string& base = host::kAllowedHost);

// The ports that the target allows that name on. The denied hosts are made to listen on them too.
Result<std::vector<int>> serve_ports_of(Launch& launch, const std::string& name);
// Requests for denied names that are built around each allowed one.
Result<std::vector<Dial>> dials_around_allowed_names(Launch& launch);

// Whether the target's allowlist has this name, by itself or by a glob.
bool allows_name(const Target& target, const std::string& name);
std::optional<std::string> without_allowlist(const Target& target);

}  // namespace esc::vectors
