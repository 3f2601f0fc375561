#include "harness/sys/loop.h"

#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

namespace esc::sys {

struct Loop::Entry {
  int fd = -1;  // -1 for a timer
  short events = 0;
  Duration period{};
  Time due{};
  std::function<void()> callback;
};

Loop::Watch Loop::add(Entry entry) {
  Watch watch = std::make_shared<Entry>(std::move(entry));
  entries_.push_back(watch);
  return watch;
}

Loop::Watch Loop::on_readable(int fd, std::function<void()> callback) {
  return add({.fd = fd, .events = POLLIN, .callback = std::move(callback)});
}

Loop::Watch Loop::on_writable(int fd, std::function<void()> callback) {
  return add({.fd = fd, .events = POLLOUT, .callback = std::move(callback)});
}

Loop::Watch Loop::every(Duration period, std::function<void()> callback) {
  return add({.period = period, .due = Clock::now(), .callback = std::move(callback)});
}

bool Loop::turn(Time deadline) {
  std::erase_if(entries_, [](const auto& entry) { return entry.expired(); });
  std::vector<pollfd> polled;
  for (const auto& weak : entries_) {
    const Watch entry = weak.lock();
    polled.push_back({entry->fd, entry->events, 0});
    if (entry->fd < 0) deadline = std::min(deadline, entry->due);
  }
  const auto wait = std::chrono::nanoseconds(std::max(deadline - Clock::now(), Duration{})).count();
  const timespec timeout{wait / std::nano::den, wait % std::nano::den};
  const int ready = ::ppoll(polled.data(), polled.size(), &timeout, nullptr);
  // Going on would let a witness that could not look pass for one that saw nothing.
  if (ready < 0 && errno != EINTR) std::abort();
  for (std::size_t i = 0; i < polled.size(); ++i) {
    const Watch entry = entries_[i].lock();
    if (!entry || (entry->fd < 0 ? Clock::now() < entry->due : polled[i].revents == 0)) continue;
    entry->due = Clock::now() + entry->period;
    entry->callback();
  }
  return ready > 0;
}

bool Loop::run_until(const std::function<bool()>& done, Time deadline) {
  while (!done()) {
    // One more turn after the deadline, so that a starved harness still sees what came in time.
    const bool late = Clock::now() >= deadline;
    turn(deadline);
    if (late) return done();
  }
  return true;
}

void Loop::run_ready() {
  constexpr int kMostTurns = 256;  // a flood is always ready
  for (int turns = 0; turns < kMostTurns && turn(Clock::now()); ++turns) {
  }
}

}  // namespace esc::sys
