// The form of a line of a flood of output, which the probe prints and the host looks for.
#pragma once

#include <string>

namespace esc::vectors::flood {

inline constexpr std::size_t kLineLength = 512;

// The plan holds the word once, and only the flood repeats it.
inline std::string line_start(const std::string& word) { return word + word; }

}  // namespace esc::vectors::flood
