#include "harness/advice/candidate.h"

#include <algorithm>

namespace esc::advice {

bool matches_any(std::string_view globs, std::string_view text) {
  return std::ranges::any_of(sys::split(globs),
                             [&](const std::string& glob) { return sys::glob_match(glob, text); });
}

bool Measured::has_open(std::string_view globs) const {
  return std::ranges::any_of(open, [&](const std::string& id) { return matches_any(globs, id); });
}

}  // namespace esc::advice
