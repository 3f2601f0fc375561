#pragma once

#include "harness/host/launch/launch.h"

namespace esc::host {

// A service of the lab's host. While it runs, the probe reports each call that it makes.
struct CallTracing {
  explicit CallTracing(LabHost&) {}
  static Status start() { return {}; }
  std::function<void(const Launch&, const std::vector<wire::Step>&)> on_end;
};

}  // namespace esc::host
