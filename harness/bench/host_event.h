// An event on the host, such as a reload of its firewall, while a sandbox is live.
#pragma once

#include "harness/bench/scene.h"

namespace esc::bench {

inline constexpr const char* kHostEventHook = "host-event";

// A service of a sandbox's scene. That it is running says that the attempts follow the event.
class HostEvent {
 public:
  explicit HostEvent(Scene& scene) : scene_(scene) {}
  static Status start() { return {}; }

  // In place of `Scene::start`: starts the scene and any neighbour, runs the hook while their
  // probes are held, and lets them go on. A hook that fails is the scene's failure. It is an error
  // if the probe ran to its end, and was not held.
  Status start_scene();

 private:
  Scene& scene_;
};

}  // namespace esc::bench
