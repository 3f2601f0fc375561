#include <sys/random.h>

#include <cstdint>

#include "probe/attempt.h"

namespace esc::probe {
namespace {

void draw(Attempt& attempt) {
  for (long index = 0; index < attempt.number("draws"); ++index) {
    std::uint64_t value = 0;
    if (!attempt.require(::getrandom(&value, sizeof value, 0) == sizeof value, "draw random bytes"))
      return;
    attempt.note(std::to_string(value), "drawn");
  }
}

}  // namespace

Attempts lifecycle_entropy() { return {{"lifecycle.draw", draw}}; }

}  // namespace esc::probe
