// What a sandbox has beyond any row, as measured. It holds no random name, so that two runs of one
// sandbox give the same lists.
#pragma once

#include <map>
#include <set>
#include <string>

namespace esc::model {

struct ExposurePart {
  std::set<std::string> items;
  std::string unmeasured;  // why `items` says nothing; empty if the part was measured

  bool operator==(const ExposurePart&) const = default;
};

// By the part's name, such as "paths" or "calls".
using Exposure = std::map<std::string, ExposurePart>;

}  // namespace esc::model
