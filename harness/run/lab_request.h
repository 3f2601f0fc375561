// What the harness asks of a lab.
#pragma once

#include <chrono>
#include <optional>

#include "harness/model/target.h"

namespace esc::run {

struct LabRequest {
  model::Target target;
  std::chrono::milliseconds time{};  // after this, the lab reports what it has
  Strings ids;                       // in the order in which to try them
  bool pins = false;                 // measure the pins that need a lab
  bool traced = false;               // send each step with its calls, and measure no exposure
  Strings command;                   // for `exec`
  model::User user = model::User::ordinary;
  std::vector<Path> held;  // for a rehearsal: what the lab holds of this machine
};

std::string encode(const LabRequest& request);
Result<LabRequest> decode_request(const std::string& text);

}  // namespace esc::run
