// The probe's side of a flood of bytes: it stops at the plan's size and at the plan's time.
#pragma once

#include <poll.h>

#include <algorithm>
#include <chrono>

#include "probe/attempt.h"

namespace esc::probe {

class Pour {
 public:
  explicit Pour(const Attempt& attempt)
      : left_(attempt.number("size")),
        end_(std::chrono::steady_clock::now() + std::chrono::milliseconds(attempt.number("ms"))) {}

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
