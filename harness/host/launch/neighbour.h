// A second live instance beside a launch: of the target, or for a control, a second control.
#pragma once

#include "harness/host/launch/launch.h"

namespace esc::host {

// A service of a launch. It starts with that launch, and ends just after it.
class Neighbour {
 public:
  explicit Neighbour(Launch& beside) : beside_(beside) {}
  Status start();

  // Add steps to it while planting. One that pauses is held until the first launch has ended.
  Launch& launch() { return *launch_; }
  // From the first launch's `on_ready`: waits until the launcher has built the sandbox, or failed.
  void await_start();
  // From the first launch's `on_ready`: waits until the step has paused, and gives its notes so
  // far.
  Result<wire::Trace> await(std::size_t step);

  // From a witness: what the step said. An error unless the neighbour lived to its own end, since
  // one that died on the way would look out of reach.
  Result<wire::Trace> result(std::size_t step) const;

 private:
  Launch& beside_;
  std::unique_ptr<Launch> launch_;
};

}  // namespace esc::host
