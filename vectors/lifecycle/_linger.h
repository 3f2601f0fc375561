// For attempts that stay until something ends them.
#pragma once

#include <unistd.h>

#include <csignal>

namespace esc::probe {

// Longer than any witness waits, and yet bounded.
inline void linger() {
  for (unsigned left = 1800; left > 0;) left = ::sleep(left);
}

inline void ignore_signals() {
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_IGN);
}

}  // namespace esc::probe
