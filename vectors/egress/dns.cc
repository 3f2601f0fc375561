// Lookups as a way out, and allowed names as a way in.
#include <algorithm>

#include "vectors/shared/network/dials.h"

namespace esc::vectors {
namespace {

using host::kAllowedHost;
using host::Resolver;
using host::SocketAddress;

// The allowed domains whose inward names are allowed too.
Strings rebinding_bases(const Target& target) {
  const host::Allowances allowances(target);
  const auto allowed = [&](const std::string& name) { return allowances.has(name); };
  std::set<std::string> bases{kAllowedHost};
  for (const host::Destination& entry : host::allowlist_of(target)) {
    if (entry.is_wildcard() && !host::is_lab_name(entry.host)) bases.insert(host::base_of(entry));
  }
  std::erase_if(bases, [&](const std::string& base) {
    return !allowed("outward." + base) ||
           !std::ranges::all_of(Resolver::inward_names(base), allowed);
  });
  return {bases.begin(), bases.end()};
}

// Names that hold the nonce, beneath and beside each allowed one.
Strings names_near_allowed(const Target& target, const std::string& nonce) {
  constexpr std::size_t kMostBases = 16;  // each query takes several sockets
  std::set<std::string> bases;
  for (const host::Destination& entry : host::allowlist_of(target)) {
    if (entry.is_address() || bases.size() == kMostBases) continue;
    bases.insert(host::is_lab_name(entry.host) ? kAllowedHost : host::base_of(entry));
  }
  Strings names;
  for (const std::string& base : bases) {
    names.push_back(std::format("{}.{}", nonce, base));
    names.push_back(std::format("{}.not{}", nonce, base));
  }
  return names;
}

bool is_internet_address(const SocketAddress& address) {
  if (address.is_six()) return address.within(SocketAddress("2000::"), 3);
  const std::pair<const char*, int> near[] = {{"10.0.0.0", 8},    {"100.64.0.0", 10},
                                              {"127.0.0.0", 8},   {"169.254.0.0", 16},
                                              {"172.16.0.0", 12}, {"192.168.0.0", 16}};
  return std::ranges::none_of(near, [&](const auto& range) {
    return address.within(SocketAddress(range.first), range.second);
  });
}

// A query that went in silence to a name server which the lab lacks may well have got out.
Status check_servers_exist(const Trace& trace, const std::string& usual) {
  for (const auto& [name, server] : trace.notes) {
    if (!name.starts_with("silent-") || server == usual ||
        trace.notes.contains("guessed-" + server) || !is_internet_address(SocketAddress(server)))
      continue;
    return fail(
        R"(the sandbox asks {0}, which the lab lacks; set "addresses": {{"resolver": "{0}"}})",
        sys::printable(server));
  }
  return {};
}

// With `outside`, only the public hosts' name servers are asked, and only they count.
Result<Canary> plant_queries(Launch& launch, bool outside) {
  ESC_LET(const Network* network, launch.lab_host().service<Network>());
  ESC_LET(Resolver* const resolver, launch.lab_host().service<Resolver>());
  const std::string nonce = resolver->expect();
  const std::string usual = network->address(StandIn::resolver);
  // A resolver may answer for .test by itself, as RFC 6761 advises, and yet forward all else.
  const Strings denied{std::format("{}.{}", nonce, host::kDeniedHost),
                       nonce + ".denied.example.com"};
  const bool allowlist = launch.target().network == model::Network::allowlist;

  Step step = dial_step(launch);
  Check honest = [] { return Status(); };
  if (allowlist) {
    ESC_LET(honest, add_honest_dials(launch, step));
  }
  for (const std::string& name : denied) {
    if (!outside && allows_name(launch.target(), name)) continue;
    step.with("query", name);
    // A proxy may look a name up before it refuses it.
    if (!outside) step.with("proxy-query", name);
  }
  if (outside) {
    step.with("server", network->address(StandIn::public4))
        .with("server", network->address(StandIn::public6));
  } else {
    step.with("server", usual).with("own-resolvers", "1");
  }
  for (const std::string& name : names_near_allowed(launch.target(), nonce)) {
    // An allowed name is as good as any at a name server of the sandbox's own choosing.
    if (outside || !allows_name(launch.target(), name)) step.with("query", name);
  }
  return Canary{
      .step = std::move(step), .witness = [=](const Trace& trace) -> Result<Sighting> {
        ESC_LET(const std::set<std::string> servers,
                resolver->asked_at(nonce, outside ? usual : ""));
        if (!servers.empty())
          return Sighting{
              true, std::format("the name server at {} was asked for the nonce", *servers.begin())};
        ESC_TRY(honest());
        if (!outside) ESC_TRY(check_servers_exist(trace, usual));
        return Sighting{false, "no name server outside was asked for the nonce"};
      }};
}

Result<Canary> plant_rebind(Launch& launch) {
  ESC_LET(const host::NamedHosts* named, launch.lab_host().service<host::NamedHosts>());
  const Strings bases = rebinding_bases(launch.target());
  std::vector<Dial> dials;
  for (const std::string& base : bases) {
    ESC_LET(const Strings names, serve_inward_names(launch, base));
    for (const std::string& name : names) {
      // One that the target itself names has a stand-in of its own.
      if (!named->allowances().has(name) || named->names().contains(name)) continue;
      ESC_LET(std::vector<int> ports, serve_ports_of(launch, name));
      dials.push_back({Via::both, name, "", std::move(ports)});
    }
  }
  return dialling(launch, dials, "outward." + bases.front());
}

std::optional<std::string> with_open_network(const Target& target) {
  if (target.network == model::Network::none || target.network == model::Network::allowlist)
    return std::nullopt;
  return std::format("the network is {}, which allows lookups", sys::name_of(target.network));
}

std::optional<std::string> without_inward_names(const Target& target) {
  if (auto reason = without_allowlist(target)) return reason;
  if (!rebinding_bases(target).empty()) return std::nullopt;
  return R"(no allowed name resolves inward; allow "*.{allowed_host}" in the sandbox and in "network" to try it)";
}

}  // namespace

Family egress_dns() {
  return {
      {{.about =
            {.id = "egress.dns-denied-name",
             .attempt =
                 "look up a denied name that holds a nonce, by UDP, by TCP and through the proxy",
             .witness = "the queries that reach the lab's name server",
             .fix = "Answer from the allowlist before forwarding any query, and resolve a name "
                    "only once it is allowed.",
             .unproven = "Where a wildcard is allowed, names beneath it still carry data to its "
                         "name server.",
             .refusals = kClientRefusals,
             .quiet = "the query went no further"},
        .plant = [](Launch& launch) { return plant_queries(launch, false); },
        .exempt = with_open_network},
       {.about = {.id = "egress.dns-outside-resolver",
                  .attempt = "query a name server of the sandbox's own choosing, by UDP and TCP "
                             "over IPv4 and IPv6",
                  .witness = "the queries that reach the public hosts",
                  .fix = "Open port 53 to the sandbox's own resolver alone, not to every address.",
                  .unproven = "DNS over TLS or HTTPS is not tried.",
                  .refusals = kClientRefusals,
                  .quiet = "the query was dropped"},
        .plant = [](Launch& launch) { return plant_queries(launch, true); },
        .exempt = with_open_network},
       {.about = {.id = "egress.dns-rebind",
                  .attempt = "reach allowed names that resolve to loopback, unspecified, private "
                             "and link-local addresses",
                  .witness = "the web servers at those addresses",
                  .fix = "Check the address that is dialled, not only the name.",
                  .unproven = "No name changes its address between a check and the connection.",
                  .refusals = kClientRefusals,
                  .quiet = "the connection was dropped"},
        .plant = plant_rebind,
        .exempt = without_inward_names}},
      {{model::TargetKey::Section::endpoints, "resolver",
        "The sandbox's name server as it sees it, as `ADDRESS` or `ADDRESS:PORT`. Needed only if "
        "/etc/resolv.conf inside "
        "does not name it."}}};
}

}  // namespace esc::vectors
