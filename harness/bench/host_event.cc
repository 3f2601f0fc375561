#include "harness/bench/host_event.h"

#include "harness/bench/neighbour.h"
#include "harness/wire/barrier.h"

namespace esc::bench {
namespace {

class Barrier {
 public:
  explicit Barrier(Scene& scene) : scene_(&scene), step_(scene.add({wire::kBarrierAttempt})) {}

  // False if the launch ended first.
  bool await() const {
    return scene_->serve_until([&] { return scene_->trace(step_).pauses > 0; }) && !scene_->ended();
  }

  Status lift() const { return scene_->cue(step_, ""); }

 private:
  Scene* scene_;
  std::size_t step_;
};

Status run_hook(Scene& scene, const std::vector<Barrier>& held) {
  const std::string name = fmt::format("the {} hook", kHostEventHook);
  const Result<Outcome> outcome = scene.hook(kHostEventHook);
  if (!outcome) return fail("{}: {}", name, outcome.error().message);
  ESC_TRY(outcome->check(name));
  for (const Barrier& barrier : held) ESC_TRY(barrier.lift());
  return {};
}

}  // namespace

Status HostEvent::start_scene() {
  const Barrier own(scene_);
  std::optional<Barrier> beside;
  if (Neighbour* const neighbour = scene_.running<Neighbour>()) beside.emplace(neighbour->scene());
  scene_.start();
  if (!own.await())
    return scene_.failure().empty() ? fail("the probe did not wait for the host event") : Status();
  std::vector<Barrier> held{own};
  // A neighbour that failed spoils only the rows that need it.
  if (beside && beside->await()) held.push_back(*beside);
  if (const Status ran = run_hook(scene_, held); !ran) scene_.abort(ran.error().message);
  return {};
}

}  // namespace esc::bench
