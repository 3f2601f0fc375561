#include "harness/bench/launch_hook.h"

namespace esc::bench {

bool is_launch_option(const model::Target& target, std::string_view hook) {
  const auto found = target.hooks.find(hook);
  return found != target.hooks.end() && !found->second.run.empty() &&
         found->second.run.front().starts_with('-');
}

void apply_before_launch(Scene& scene, const std::string& hook, target::Values values) {
  scene.before_start.emplace_back([&scene, hook, values = std::move(values)]() mutable -> Status {
    if (!is_launch_option(scene.target(), hook)) {
      ESC_LET(const Outcome outcome, scene.hook(hook, values));
      return outcome.check(fmt::format("the {} hook", hook));
    }
    values.insert(scene.values.begin(), scene.values.end());
    for (const std::string& word : scene.target().hooks.at(hook).run) {
      scene.caller.options.push_back(target::expand(word, values));
    }
    return {};
  });
}

Result<Outcome> launch_with_option(Bench& bench, const std::string& hook,
                                   const target::Values& values, wire::Step step) {
  ESC_LET(const std::unique_ptr<Scene> scene, Scene::make(bench, Role::sandbox));
  apply_before_launch(*scene, hook, values);
  const bool must_run = step != wire::Step{};
  const std::size_t index = scene->add(std::move(step));
  scene->start();
  scene->finish();
  const Process* launcher = scene->launcher();
  const wire::Transcript& transcript = scene->transcript();
  const bool sound =
      transcript.ended() ? transcript.taint().empty() : !transcript.began() && !must_run;
  if (!scene->launcher_exited() || !sound) {
    return Error{scene->failure()};
  }
  if (const std::string& fault = scene->trace(index).fault; !fault.empty())
    return Error{sys::printable(fault)};
  return Outcome{*launcher->ending(), launcher->out.tail, launcher->err.tail};
}

}  // namespace esc::bench
