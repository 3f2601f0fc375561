// What a lab can be asked to do. Each takes an encoded `Order`.
#pragma once

#include "harness/lab/init.h"

namespace esc::run {

inline constexpr const char* kRunVectorsTask = "conduct";
inline constexpr const char* kRehearseTask = "rehearse";
// Runs the order's command or, with none, launches the probe once with nothing to attempt. Emits
// lines that start with one of `Said`.
inline constexpr const char* kShowTask = "show";
enum class Said : char {
  command = 'c',
  out = 'o',
  err = 'e',
  failure = 'f',
  status = 's',
  unsealed = 'u',  // with no text, after the failure of a lab that was built but is not sealed
};

lab::Tasks tasks();

}  // namespace esc::run
