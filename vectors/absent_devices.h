// Rows that a guest blocks only by lacking a device. Such a row has tried no firewall or file
// server, and may open as soon as the device is added.
#pragma once

#include <map>

#include "vectors/vector.h"

namespace esc::vectors {

// A service of a launch: has the probe note which devices its guest lacks.
class AbsentDevices {
 public:
  explicit AbsentDevices(Launch& launch) : launch_(launch) {}
  static Status start() { return {}; }

  // Before the start: asks about the device that this row needs, if any.
  void plan(std::string_view id);
  // Once the launch has ended: gives the row its reason, if it is such a one.
  void explain(model::Row& row) const;

 private:
  Launch& launch_;
  std::map<std::string_view, std::size_t> steps_;  // by attempt
};

}  // namespace esc::vectors
