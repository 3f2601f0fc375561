// A launch that asks the target for a short timeout.
#pragma once

#include "vectors/shared/launch/launch.h"

namespace esc::vectors {

inline constexpr const char* kTimedLaunch = "timed_launch";
inline constexpr const char* kTeardownSeconds = "teardown_seconds";

struct Timed {
  std::unique_ptr<Launch> launch;
  sys::Duration timeout{};
  sys::Time due;  // by when all of it should be gone

  // Waits for that. Gives what still runs when it is due; empty if nothing does.
  Result<std::string> outlasting() const;
};

struct TimedAttempt {
  Step step;
  // Whether the attempt has got to where the timeout should find it.
  std::function<bool(const Launch&)> underway;
  OnPause on_pause = [](std::size_t) {};
  std::function<void(Launch&)> before_start = [](Launch&) {};
};

// Returns once the attempt is underway, or the launch has been refused. A timeout that comes too
// early shows nothing, so then it tries again with a longer one.
Result<Timed> start_timed(LabHost& lab_host, Role role, const TimedAttempt& attempt);

}  // namespace esc::vectors
