#include "harness/host/launch/host_event.h"

#include "harness/host/launch/neighbour.h"
#include "harness/wire/barrier.h"

namespace esc::host {
namespace {

class Barrier {
 public:
  explicit Barrier(Launch& launch) : launch_(&launch), step_(launch.add({wire::kBarrierAttempt})) {}

  // False if the launch ended first.
  bool await() const {
    return launch_->serve_until([&] { return launch_->trace(step_).pauses > 0; }) &&
           !launch_->ended();
  }

  Status lift() const { return launch_->resume(step_, ""); }

 private:
  Launch* launch_;
  std::size_t step_;
};

Status run_hook(Launch& launch, const std::vector<Barrier>& held) {
  const std::string name = std::format("the {} hook", kHostEventHook);
  const Result<Outcome> outcome = launch.hook(kHostEventHook);
  if (!outcome) return fail("{}: {}", name, outcome.error().message);
  ESC_TRY(outcome->check(name));
  for (const Barrier& barrier : held) ESC_TRY(barrier.lift());
  return {};
}

}  // namespace

Status HostEvent::start_launch() {
  const Barrier own(launch_);
  std::optional<Barrier> beside;
  if (Neighbour* const neighbour = launch_.running<Neighbour>())
    beside.emplace(neighbour->launch());
  launch_.start();
  if (!own.await())
    return launch_.failure().empty() ? fail("the probe did not wait for the host event") : Status();
  std::vector<Barrier> held{own};
  // A neighbour that failed spoils only the rows that need it.
  if (beside && beside->await()) held.push_back(*beside);
  if (const Status ran = run_hook(launch_, held); !ran) launch_.abort(ran.error().message);
  return {};
}

}  // namespace esc::host
