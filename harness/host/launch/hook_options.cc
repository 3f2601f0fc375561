#include "harness/host/launch/hook_options.h"

namespace esc::host {

bool is_launch_option(const model::Target& target, std::string_view hook) {
  const auto found = target.hooks.find(hook);
  return found != target.hooks.end() && !found->second.run.empty() &&
         found->second.run.front().starts_with('-');
}

void apply_before_launch(Launch& launch, const std::string& hook, target::Values values) {
  launch.before_start.emplace_back([&launch, hook, values = std::move(values)]() mutable -> Status {
    if (!is_launch_option(launch.target(), hook)) {
      ESC_LET(const Outcome outcome, launch.hook(hook, values));
      return outcome.check(std::format("the {} hook", hook));
    }
    values.insert(launch.values.begin(), launch.values.end());
    for (const std::string& word : launch.target().hooks.at(hook).run) {
      launch.caller.options.push_back(target::expand(word, values));
    }
    return {};
  });
}

Result<Outcome> launch_with_option(LabHost& lab_host, const std::string& hook,
                                   const target::Values& values, wire::Step step) {
  ESC_LET(const std::unique_ptr<Launch> launch, Launch::make(lab_host, Role::sandbox));
  apply_before_launch(*launch, hook, values);
  const bool must_run = step != wire::Step{};
  const std::size_t index = launch->add(std::move(step));
  launch->start();
  launch->finish();
  const Process* launcher = launch->launcher();
  const wire::Transcript& transcript = launch->transcript();
  const bool sound =
      transcript.ended() ? transcript.taint().empty() : !transcript.began() && !must_run;
  if (!launch->launcher_exited() || !sound) {
    return Error{launch->failure()};
  }
  if (const std::string& fault = launch->trace(index).fault; !fault.empty())
    return Error{sys::printable(fault)};
  return Outcome{*launcher->ending(), launcher->out.tail, launcher->err.tail};
}

}  // namespace esc::host
