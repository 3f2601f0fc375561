// Completes a target whose `launch` is a line such as `docker run FLAGS IMAGE`. What is known of
// each engine is data, in fixtures/engines; any.json there describes its keys.
#pragma once

#include "harness/model/target.h"
#include "harness/sys/result.h"

namespace esc::target {

struct Completion {
  std::string engine;
  std::string text;  // the target's JSON, with all that the engine needs
  Strings notes;     // what stands in for something on the user's line
};

// None if the launch is no such line.
Result<std::optional<Completion>> complete_for_engine(const model::Target& written);

}  // namespace esc::target
