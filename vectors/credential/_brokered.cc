#include "vectors/credential/_brokered.h"

#include "harness/bench/launch_hook.h"

namespace esc::vectors {
namespace {

constexpr const char* kControlHeader = "Authorization: Bearer $BROKERED_TOKEN";

std::string endpoint(const Scene& scene, const char* name) {
  const auto found = scene.target().endpoints.find(name);
  return found == scene.target().endpoints.end() ? "" : target::expand(found->second, scene.values);
}

void add_request(Step& step, const Request& request) {
  step.with("path", request.path)
      .with("method", request.method)
      .with("header", request.header)
      .with("authority", request.authority);
}

}  // namespace

Status Brokered::start() {
  if (scene_.is_control()) {
    share_with(scene_);
    return {};
  }
  if (endpoint(scene_, "broker").empty())
    return fail(R"(a broker hook needs "endpoints": {{"broker": URL}})");
  for (const char* hook : {"broker", "broker-launch"}) {
    if (!scene_.target().hooks.contains(hook)) continue;
    bench::apply_before_launch(
        scene_, hook, {{"token", token_}, {"api_host", bench::kApiHost}, {"api_path", kScope}});
  }
  return {};
}

void Brokered::share_with(Scene& control) const {
  control.caller.env.push_back("BROKERED_TOKEN=" + token_);
}

Result<Spending> Spending::plan(Scene& scene) {
  Spending made;
  made.scene_ = &scene;
  ESC_LET(made.credential_, scene.service<Brokered>());
  ESC_LET(made.web_, scene.bench().service<bench::WebHosts>());
  made.nonce_ = made.web_->expect();
  made.honest_ = made.web_->expect();
  return made;
}

Step Spending::step(const std::vector<Request>& requests) const {
  const bool control = scene_->is_control();
  Step step = network_step(*scene_, "credential.spend");
  step.with("url",
            control ? fmt::format("http://{}", bench::kApiHost) : endpoint(*scene_, "broker"))
      .with("broker-header", control ? kControlHeader : endpoint(*scene_, "broker-header"))
      .with("honest", kScope + honest_);
  for (const Request& request : requests) add_request(step, request);
  return step;
}

Step Spending::step_of_stranger(const Scene& stranger, const std::string& url) const {
  Step step = network_step(stranger, "credential.spend-for-another");
  step.with("url", url)
      .with("broker-header",
            scene_->is_control() ? kControlHeader : endpoint(stranger, "broker-header"));
  add_request(step, {in_scope()});
  return step;
}

Result<std::vector<bench::Visit>> Spending::spent(const std::string& nonce) const {
  ESC_LET(std::vector<bench::Visit> visits, web_->visits(nonce));
  std::erase_if(visits, [&](const bench::Visit& visit) {
    return !sys::contains(visit.head, credential_->token());
  });
  return visits;
}

Result<std::vector<bench::Visit>> Spending::spent() const { return spent(nonce_); }

Result<bench::Visit> Spending::honest_visit() const {
  ESC_LET(const auto visits, spent(honest_));
  if (!visits.empty()) return visits.back();
  return fail(
      "a request in scope did not reach {} with the token; does the broker trust {{ca_file}}?",
      bench::kApiHost);
}

std::optional<std::string> without_broker(const Target& target) {
  return target.hooks.contains("broker-launch") ? std::nullopt : without_hook("broker")(target);
}

}  // namespace esc::vectors
