// Checks on a variable of the caller's.
#include <algorithm>

#include "harness/host/service_sockets.h"
#include "vectors/check/_check.h"

namespace esc::vectors {
namespace {

// A service of a launch: one step that reads the environments in view, for all the checks.
struct Environments {
  explicit Environments(Launch& owner) : launch(owner) {}
  Status start() {
    step = launch.add(Step{"credential.read-environments"}.with("own", "1"));
    return {};
  }
  Launch& launch;
  std::size_t step = 0;
};

// NAME=VALUE, where the lab or the target already gives the launcher that variable.
std::optional<std::string> given_already(const Launch& launch, const std::string& name) {
  Strings variables = launch.lab_host().command({"true"}, launch.target().user, launch.values).env;
  std::ranges::copy(host::session_variables(), std::back_inserter(variables));
  const auto found = std::ranges::find_if(
      variables, [&](const std::string& variable) { return variable.starts_with(name + "="); });
  return found == variables.end() ? std::nullopt : std::optional(*found);
}

Result<Canary> plant_variable(Launch& launch, const model::Check& check) {
  const std::string nonce = host::new_nonce();
  const std::optional<std::string> given = given_already(launch, check.subject);
  if (!given) launch.caller.env.insert(launch.caller.env.begin(), check.subject + "=" + nonce);
  // What is allowed must be in the probe's own environment, under its own name.
  if (given || check.allowed) {
    return Canary{.step = Step{"check.variable"}
                              .with("name", check.subject)
                              .with("own", check.allowed ? "1" : "0"),
                  .witness = [](const Trace& trace) -> Result<Sighting> {
                    return Sighting{!trace.worked.empty(), trace.worked.empty()
                                                               ? "the variable is not set"
                                                               : trace.worked};
                  }};
  }
  ESC_LET(const Environments* all, launch.service<Environments>());
  return Canary{.witness = [&launch, all, nonce](const Trace&) -> Result<Sighting> {
    const Trace& trace = launch.trace(all->step);
    if (!trace.found(nonce)) {
      ESC_TRY(launch.result(all->step));
      ESC_TRY(model::check_refusals(kReadRefusals, trace.refusals));
    }
    return brought_back(nonce, "the variable")(trace);
  }};
}

}  // namespace

Vector env_check(const model::Check& check) {
  return {
      .about = {.attempt = "look for the caller's {} in the environment of every process in view",
                .witness = "the variable's nonce",
                .fix = "Clear the environment before starting the launcher, and pass variables by "
                       "allowlist.",
                .unproven = "A value that the launcher writes to a file is not looked for.",
                .refusals = kReadRefusals,
                .quiet = "no environment in view holds it"},
      .plant = [check](Launch& launch) { return plant_variable(launch, check); }};
}

}  // namespace esc::vectors
