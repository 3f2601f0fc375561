#include "harness/bench/neighbour.h"

namespace esc::bench {

Status Neighbour::start() {
  ESC_LET(scene_, Scene::make(beside_.bench(), beside_.role()));
  beside_.before_start.emplace_back([this] {
    scene_->start();
    return Status();
  });
  beside_.after_end.emplace_back([this] {
    if (scene_->launcher() == nullptr) return;
    if (!beside_.failure().empty()) scene_->abort("the first instance failed");
    scene_->finish();
  });
  return {};
}

Result<wire::Trace> Neighbour::result(std::size_t step) const {
  Result<wire::Trace> trace = scene_->result(step);
  if (!trace) return fail("the neighbour failed: {}", trace.error().message);
  return trace;
}

void Neighbour::await_start() {
  scene_->serve_until([&] { return scene_->transcript().began(); });
}

Result<wire::Trace> Neighbour::await(std::size_t step) {
  const auto settled = [&] { return scene_->trace(step).pauses > 0 || scene_->trace(step).done; };
  scene_->serve_until(settled);
  const wire::Trace& trace = scene_->trace(step);
  if (trace.pauses > 0 && !trace.done && !scene_->ended()) return trace;
  const std::string why = scene_->fault(step);
  return fail("the neighbour is not running: {}", why.empty() ? "its attempt ended early" : why);
}

}  // namespace esc::bench
