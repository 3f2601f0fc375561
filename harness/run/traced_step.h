// One attempt of one launch, as a replay shows it.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace esc::run {

struct TracedStep {
  using Lines = std::vector<std::pair<std::string, std::string>>;

  std::string launch;  // its instance
  bool control = false;
  std::string caller;  // the launcher's command line, or the user of a control that has none
  std::string attempt;
  Lines canary;    // what the plan gave the attempt, by name
  Lines calls;     // the result, and the call with its arguments
  Lines findings;  // what else the probe said, by its kind
};

}  // namespace esc::run
