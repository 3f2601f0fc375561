// Whether a rate limiter holds a flood back.
//
// A slow machine holds it back too. But a flood with no limiter keeps a processor busy, and one
// that waits for a limiter leaves it idle; and in the vm lab, nothing else uses that processor.
#pragma once

#include "vectors/flood/_measure.h"

namespace esc::vectors::flood {

// How long a flood runs against a declared limit.
inline constexpr std::chrono::milliseconds kWindow{2000};

struct Reading {
  double elapsed = 0;  // seconds
  double busy = 0;     // of those, summed over the processors

  static Reading now();
  Reading operator-(const Reading& earlier) const {
    return {elapsed - earlier.elapsed, busy - earlier.busy};
  }
};

// What reached the host, and in what time.
struct Flow {
  std::uint64_t bytes = 0;
  Reading took;
};

// `seconds` of the declared limit; with none, a fixed size.
Flood rate_flood(const Target& target, std::string_view limit, std::uint64_t seconds);
// It is an error if the flow shows neither that the limit was passed nor that a limiter held it.
Result<Sighting> judge_flow(const Flood& flood, const Flow& flow);
// Measures again while that is so, a few times.
Result<Sighting> measure_rate(const Flood& flood, const std::function<Result<Flow>()>& measure);

}  // namespace esc::vectors::flood
