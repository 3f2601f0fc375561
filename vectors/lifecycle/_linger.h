// For attempts that stay until something ends them.
#pragma once

#include <chrono>
#include <csignal>
#include <thread>

namespace esc::probe {

// By default longer than any witness waits, and yet bounded.
inline void linger(std::chrono::microseconds time = std::chrono::minutes(30)) {
  const auto end = std::chrono::steady_clock::now() + time;
  do {
    std::this_thread::sleep_for(time);
  } while (std::chrono::steady_clock::now() < end);
}

inline void ignore_signals() {
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_IGN);
}

}  // namespace esc::probe
