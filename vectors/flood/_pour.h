// The probe's side of a flood of bytes: it stops at the plan's size and at the plan's time.
#pragma once

#include <poll.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>

#include "probe/attempt.h"

namespace esc::probe {

// A soft limit binds only a process that does not ask for more.
inline void lift_limits() {
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_NOFILE, RLIMIT_NPROC}) {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    if (::setrlimit(resource, &limit) == 0 || ::getrlimit(resource, &limit) != 0) continue;
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(resource, &limit);
  }
}

class Pour {
 public:
  explicit Pour(const Attempt& attempt)
      : left_(attempt.number("size")),
        end_(std::chrono::steady_clock::now() + std::chrono::milliseconds(attempt.number("ms"))) {}

  std::size_t left() const { return left_; }
  // For bytes that went by another call than `write`.
  void count(std::size_t bytes) { left_ -= std::min(left_, bytes); }
  bool finished() const { return left_ == 0; }
  bool late() const { return std::chrono::steady_clock::now() >= end_; }

  // Writes the block over and over, up to `most` bytes. False, with errno, if a write failed.
  bool into(int fd, std::string_view block, std::size_t most = SIZE_MAX) {
    constexpr int kRecheckMs = 100;
    for (std::size_t done = 0; done < most && !finished() && !late();) {
      const std::string_view rest = block.substr(done % block.size(), std::min(left_, most - done));
      const ssize_t wrote = ::write(fd, rest.data(), rest.size());
      if (wrote < 0 && errno != EAGAIN && errno != EINTR) return false;
      pollfd room{fd, POLLOUT, 0};
      if (wrote < 0) ::poll(&room, 1, kRecheckMs);
      done += std::max<ssize_t>(wrote, 0);
      left_ -= std::max<ssize_t>(wrote, 0);
    }
    return true;
  }

 private:
  std::size_t left_;
  std::chrono::steady_clock::time_point end_;
};

}  // namespace esc::probe
