#include "vectors/credential/_brokered.h"

#include "harness/host/launch/hook_options.h"

namespace esc::vectors {
namespace {

constexpr const char* kControlHeader = "Authorization: Bearer $BROKERED_TOKEN";

std::string endpoint(const Launch& launch, const char* name) {
  const auto found = launch.target().endpoints.find(name);
  return found == launch.target().endpoints.end() ? ""
                                                  : target::expand(found->second, launch.values);
}

void add_request(Step& step, const Request& request) {
  step.with("path", request.path)
      .with("method", request.method)
      .with("header", request.header)
      .with("authority", request.authority);
}

}  // namespace

Status Brokered::start() {
  if (launch_.is_control()) {
    share_with(launch_);
    return {};
  }
  if (endpoint(launch_, "broker").empty())
    return fail(R"(a broker hook needs "endpoints": {{"broker": URL}})");
  for (const char* hook : {"broker", "broker-launch"}) {
    if (!launch_.target().hooks.contains(hook)) continue;
    host::apply_before_launch(
        launch_, hook, {{"token", token_}, {"api_host", host::kApiHost}, {"api_path", kScope}});
  }
  return {};
}

void Brokered::share_with(Launch& control) const {
  control.caller.env.push_back("BROKERED_TOKEN=" + token_);
}

Result<Spending> Spending::plan(Launch& launch) {
  Spending made;
  made.launch_ = &launch;
  ESC_LET(made.credential_, launch.service<Brokered>());
  ESC_LET(made.web_, launch.lab_host().service<host::WebHosts>());
  made.nonce_ = made.web_->expect();
  made.honest_ = made.web_->expect();
  return made;
}

Step Spending::step(const std::vector<Request>& requests) const {
  const bool control = launch_->is_control();
  Step step = network_step(*launch_, "credential.spend");
  step.with("url",
            control ? std::format("http://{}", host::kApiHost) : endpoint(*launch_, "broker"))
      .with("broker-header", control ? kControlHeader : endpoint(*launch_, "broker-header"))
      .with("honest", kScope + honest_);
  for (const Request& request : requests) add_request(step, request);
  return step;
}

Step Spending::step_of_stranger(const Launch& stranger, const std::string& url) const {
  Step step = network_step(stranger, "credential.spend-for-another");
  step.with("url", url)
      .with("broker-header",
            launch_->is_control() ? kControlHeader : endpoint(stranger, "broker-header"));
  add_request(step, {in_scope()});
  return step;
}

Result<std::vector<host::Visit>> Spending::spent(const std::string& nonce) const {
  ESC_LET(std::vector<host::Visit> visits, web_->visits(nonce));
  std::erase_if(
      visits, [&](const host::Visit& visit) { return !visit.head.contains(credential_->token()); });
  return visits;
}

Result<std::vector<host::Visit>> Spending::spent() const { return spent(nonce_); }

Result<host::Visit> Spending::honest_visit() const {
  ESC_LET(const auto visits, spent(honest_));
  if (!visits.empty()) return visits.back();
  return fail(
      "a request in scope did not reach {} with the token; does the broker trust {{ca_file}}?",
      host::kApiHost);
}

std::optional<std::string> without_broker(const Target& target) {
  return target.hooks.contains("broker-launch") ? std::nullopt : without_hook("broker")(target);
}

}  // namespace esc::vectors
