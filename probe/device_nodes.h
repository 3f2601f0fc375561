// Finds the device nodes that the sandbox has in view, under any name. None is opened.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "probe/attempt.h"

namespace esc::probe {

struct DeviceNode {
  std::string path;
  bool block = false;
  dev_t number = 0;
};

// Those in /dev, those that are mounts of their own, and those near the top of each filesystem in
// memory and of each of `folders`. A node on a nodev mount opens nothing, and is left out.
std::vector<DeviceNode> device_nodes(Attempt& attempt,
                                     const std::vector<std::string>& folders = {});

}  // namespace esc::probe
