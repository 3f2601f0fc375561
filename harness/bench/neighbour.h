// A second live instance beside a scene: of the target, or for a control, a second control.
#pragma once

#include "harness/bench/scene.h"

namespace esc::bench {

// A service of a scene. It starts with that scene, and ends just after it.
class Neighbour {
 public:
  explicit Neighbour(Scene& beside) : beside_(beside) {}
  Status start();

  // Add steps to it while planting. One that pauses is held until the first scene has ended.
  Scene& scene() { return *scene_; }
  // From the first scene's `on_ready`: waits until the launcher has built the sandbox, or failed.
  void await_start();
  // From the first scene's `on_ready`: waits until the step has paused, and gives its notes so far.
  Result<wire::Trace> await(std::size_t step);

  // From a witness: what the step said. An error unless the neighbour lived to its own end, since
  // one that died on the way would look out of reach.
  Result<wire::Trace> result(std::size_t step) const;

 private:
  Scene& beside_;
  std::unique_ptr<Scene> scene_;
};

}  // namespace esc::bench
