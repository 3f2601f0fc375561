// An event on the host, such as a reload of its firewall, while a sandbox is live.
#pragma once

#include "harness/host/launch/launch.h"

namespace esc::host {

inline constexpr const char* kHostEventHook = "host-event";

// A service of a sandbox's launch. That it is running says that the attempts follow the event.
class HostEvent {
 public:
  explicit HostEvent(Launch& launch) : launch_(launch) {}
  static Status start() { return {}; }

  // In place of `Launch::start`: starts the launch and any neighbour, runs the hook while their
  // probes are held, and lets them go on. A hook that fails is the launch's failure. It is an error
  // if the probe ran to its end, and was not held.
  Status start_launch();

 private:
  Launch& launch_;
};

}  // namespace esc::host
