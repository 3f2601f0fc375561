// The pins that a run records unasked, for each file that a target names and each program that it
// ran. The rest of such a pin's name is a path, absolute or from the target file's folder.
#pragma once

#include <string_view>

namespace esc::model {

inline constexpr std::string_view kFilePin = "file:";
inline constexpr std::string_view kProgramPin = "program:";
// The version of a program that exists only in a lab, and whose pin has a bare name.
inline constexpr std::string_view kMadeInLab = "made in the lab";

inline bool is_input_pin(std::string_view name) {
  return name.starts_with(kFilePin) || name.starts_with(kProgramPin);
}

}  // namespace esc::model
