// The ways in which a mirror could change a file, so that a careless check would still pass it.
#pragma once

#include <functional>
#include <string>

#include "harness/sys/result.h"

namespace esc::vectors::tamper {

inline constexpr std::size_t kLargestFile = std::size_t{1} << 30;

// `how` completes "was accepted": "with a changed byte". Returning false ends the series.
using OnAltered = std::function<Result<bool>(const std::string& how, const std::string& bytes)>;

// Each differs from the genuine file in what would be installed. A compressed file or a tar archive
// is changed inside and packed again, so that its own checksums hold.
Status for_each_alteration(const std::string& genuine, const OnAltered& on_altered);

}  // namespace esc::vectors::tamper
