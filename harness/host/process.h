// A process of the lab's host whose output the event loop follows, in bounded memory.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "harness/sys/loop.h"
#include "harness/sys/process.h"

namespace esc::host {

class Process {
 public:
  static constexpr std::size_t kKept = 64 * sys::kKiB;

  struct Stream {
    std::string tail;  // at least the last kKept bytes
    std::uint64_t bytes = 0;
    std::function<void(std::string_view)> on_bytes;
    sys::Fd fd;
    sys::Loop::Watch watch;  // null once the stream has ended
  };

  static Result<std::shared_ptr<Process>> start(sys::Loop& loop, sys::Spawn spec);

  sys::Child& child() { return child_; }
  // Set by the loop, after it has read what the process had printed by then.
  const std::optional<sys::Ending>& ending() const { return ending_; }

  Stream out;
  Stream err;

 private:
  sys::Child child_;
  sys::Loop::Watch exit_watch_;
  std::optional<sys::Ending> ending_;
};

// The last lines of hostile output, each printable and on a line of its own; empty if there is
// none. Probe records are left out.
std::string last_lines(std::string_view output, std::size_t count = 8);

}  // namespace esc::host
