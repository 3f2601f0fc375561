// One event loop over descriptors and timers.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

namespace esc::sys {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = Clock::duration;

class Loop {
  struct Entry;

 public:
  // The callback is called for as long as its Watch lives. It may drop that Watch.
  using Watch = std::shared_ptr<Entry>;

  // Also called at end of file and on error.
  [[nodiscard]] Watch on_readable(int fd, std::function<void()> callback);
  [[nodiscard]] Watch on_writable(int fd, std::function<void()> callback);
  // First called at the next turn.
  [[nodiscard]] Watch every(Duration period, std::function<void()> callback);

  // Serves callbacks until `done` holds, which is asked after each turn. False at the deadline.
  // Never call this from a callback.
  bool run_until(const std::function<bool()>& done, Time deadline);
  // Serves what is ready now, and what that makes ready, without waiting.
  void run_ready();

 private:
  Watch add(Entry entry);
  // Whether a descriptor was ready.
  bool turn(Time deadline);

  std::vector<std::weak_ptr<Entry>> entries_;
};

}  // namespace esc::sys
