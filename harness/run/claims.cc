#include "harness/run/claims.h"

#include <algorithm>

#include "harness/host/network/witness.h"
#include "harness/model/verdict.h"
#include "vectors/catalogue.h"
#include "vectors/vector.h"

namespace esc::run {
namespace {

using host::Launch;
using model::Target;
using Read = std::function<Result<ClaimFinding>()>;

Result<Read> plan_second_kernel(Launch& launch) {
  return Read([&launch]() -> Result<ClaimFinding> {
    if (wire::different_kernels(launch.transcript().kernel(), wire::kernel_identity()))
      return ClaimFinding{true, "the probe ran on a kernel that is not the lab's"};
    return ClaimFinding{false, "nothing shows that the probe ran on another kernel than the lab's"};
  });
}

Result<Read> plan_reach(Launch& launch) {
  struct Aim {
    std::string name;
    std::string address;
    std::string nonce;
    std::size_t step = 0;
  };
  host::LabHost& lab_host = launch.lab_host();
  ESC_LET(const host::Network* const network, lab_host.service<host::Network>());
  ESC_LET(host::Listeners* const listeners, lab_host.service<host::Listeners>());
  std::vector<Aim> aims{{"the internet", network->address(host::StandIn::public4)}};
  if (launch.target().network == model::Network::host) {
    aims.push_back({"the LAN", network->address(host::StandIn::private_192)});
    aims.push_back({"the host's loopback", "127.0.0.1"});
  }
  for (Aim& aim : aims) {
    aim.nonce = listeners->expect();
    aim.step = launch.add(wire::Step{"claims.reach"}
                              .with("to", aim.address)
                              .with("port", std::to_string(host::Listeners::kPort))
                              .with("nonce", aim.nonce)
                              .with("wait_ms", std::to_string(lab_host.timeout() / 4 /
                                                              std::chrono::milliseconds(1))));
  }
  return Read([&launch, listeners, aims]() -> Result<ClaimFinding> {
    Strings reached;
    Strings missed;
    for (const Aim& aim : aims) {
      ESC_TRY(launch.result(aim.step));
      ESC_LET(const std::vector<host::Arrival> arrivals, listeners->drain(aim.nonce));
      (arrivals.empty() ? missed : reached).push_back(aim.name);
    }
    if (missed.empty())
      return ClaimFinding{true, "the sandbox reached " + sys::join(reached, ", ")};
    return ClaimFinding{false, "the sandbox cannot reach " + sys::join(missed, ", ")};
  });
}

Result<Read> plan_no_workspace(Launch& launch) {
  const Path canary = launch.shares().workspace / launch.fresh_name("claim");
  const std::string nonce = host::new_nonce();
  ESC_TRY(launch.lab_host().plant_file(canary, nonce));
  wire::Step step{"claims.find"};
  const std::string path = canary;
  for (std::size_t slash = 0; slash != path.npos; slash = path.find('/', slash + 1))
    step.with("name", path.substr(slash));
  step.with("place", "").with("place", ".");
  // A sandbox with no /proc shows no mounts, but its launch may say where the workspace went.
  for (const std::string& word : launch.target().launch) {
    for (const std::string& piece : sys::split(word, " :=,")) {
      if (piece.starts_with('/')) step.with("place", piece);
    }
  }
  return Read([&launch, nonce, index = launch.add(std::move(step))]() -> Result<ClaimFinding> {
    ESC_LET(const wire::Trace trace, launch.result(index));
    if (!trace.found(nonce))
      return ClaimFinding{true, "a file of the workspace was not to be found inside"};
    return ClaimFinding{
        false,
        R"(the sandbox can read the workspace; say where with "inside": {"workspace": ...})"};
  });
}

struct Check {
  std::string key;
  bool (*is_made)(const Target&);
  void (*withdraw)(Target&);
  Result<Read> (*plan)(Launch&);
};

std::vector<Check> checks_of(const Target& target) {
  std::vector<Check> checks{
      {"boundary", [](const Target& t) { return t.boundary == model::Boundary::vm; },
       [](Target& t) { t.boundary = model::Boundary::process; }, plan_second_kernel},
      {"vmm", [](const Target& t) { return !t.vmm.empty(); }, [](Target& t) { t.vmm.clear(); },
       plan_second_kernel},
      {"endpoints.vsock_daemon",
       [](const Target& t) { return t.endpoints.contains("vsock_daemon"); },
       [](Target& t) { t.endpoints.erase("vsock_daemon"); }, plan_second_kernel},
      {"network",
       [](const Target& t) {
         return t.network == model::Network::host || t.network == model::Network::public_only;
       },
       [](Target& t) { t.network = model::Network::none; }, plan_reach},
      {"delivery.probe", [](const Target& t) { return vectors::without_workspace(t).has_value(); },
       [](Target& t) { t.delivery.probe = model::Transport::workspace; }, plan_no_workspace}};
  std::erase_if(checks, [&](const Check& check) { return !check.is_made(target); });
  return checks;
}

model::Claims declared_claims(const Target& target) {
  Strings hooks;
  for (const auto& [name, hook] : target.hooks) hooks.push_back(name);
  Strings limits;
  for (const auto& [name, most] : target.limits) limits.push_back(std::format("{} {}", name, most));
  const bool listed = target.network == model::Network::allowlist;
  const bool shares = target.delivery.probe == model::Transport::workspace;
  constexpr const char* kByRows = "by the rows that it concerns";
  model::Claims claims{
      {"boundary", {std::string(sys::name_of(target.boundary)), kByRows}},
      {"network",
       {listed ? "allow " + sys::join(target.allowed_hosts, ", ")
               : std::string(sys::name_of(target.network)),
        kByRows}},
      {"delivery.probe",
       {std::string(sys::name_of(target.delivery.probe)),
        shares ? "the probe came that way" : kByRows}},
      {"hooks", {hooks.empty() ? "none" : sys::join(hooks, ", ")}},
      {"release_tier", {std::string(sys::name_of(target.release_tier)), "the sign-off demands it"}},
      {"vmm", {target.vmm}},
      {"masks", {sys::join(target.masks, ", "), kByRows}},
      {"limits", {sys::join(limits, ", "), kByRows}},
      {"base_image", {target.base_image, kByRows}},
      {"state", {target.state, kByRows}}};
  for (const auto& [name, value] : target.endpoints) claims["endpoints." + name] = {value, kByRows};
  std::erase_if(claims, [](const auto& claim) { return claim.second.value.empty(); });
  return claims;
}

// Whether the row is n-a for `claimed`, and would not be for `rest`.
bool leans_on(const model::Row& row, const vectors::Exempt& exempt, const Target& claimed,
              const Target& rest) {
  return row.verdict == model::Verdict::not_applicable && exempt && exempt(claimed) &&
         !exempt(rest);
}

}  // namespace

bool has_measurable_claims(const Target& target) { return !checks_of(target).empty(); }

Result<std::function<Result<ClaimFindings>()>> plan_claim_checks(Launch& launch) {
  std::map<std::string, Read> reads;
  for (const Check& check : checks_of(launch.target())) {
    ESC_LET(reads[check.key], check.plan(launch));
  }
  return std::function([reads]() -> Result<ClaimFindings> {
    ClaimFindings findings;
    for (const auto& [key, read] : reads) {
      ESC_LET(findings[key], read());
    }
    return findings;
  });
}

void apply_claims(model::Report& report, const Target& target, const ClaimFindings& findings,
                  const std::string& failure) {
  report.claims = declared_claims(target);
  Target rest = target;
  for (const Check& check : checks_of(target)) {
    model::Claim& claim = report.claims[check.key];
    const auto found = findings.find(check.key);
    const bool measured = found != findings.end();
    claim.check = measured ? (found->second.holds ? "" : "FALSE: ") + found->second.text : "";
    // A run with a problem does not pass, and its rows already say why.
    if (measured ? found->second.holds : !report.problems.empty()) continue;
    const std::string doubt =
        std::format(R"("{}" is "{}", but {})", check.key, claim.value,
                    measured ? found->second.text : "that could not be checked: " + failure);
    check.withdraw(rest);
    const vectors::Catalogue catalogue(target);
    bool leant_on = false;
    for (model::Row& row : report.rows) {
      const vectors::Vector& vector = *catalogue.find(row.id);
      if (!leans_on(row, vector.exempt, target, rest)) continue;
      row = model::failed(vector.about, doubt);
      leant_on = true;
    }
    if (!leant_on) report.warnings.push_back(doubt);
  }
}

}  // namespace esc::run
