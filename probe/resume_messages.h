// The harness's answers to paused attempts: files in a shared folder, or lines of "STEP TEXT" on
// standard input.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "harness/sys/fd.h"

namespace esc::probe {

class ResumeMessages {
 public:
  // A folder that is shared over a file protocol carries the files, but not the wake FIFO.
  static constexpr int kRecheckMs = 20;

  explicit ResumeMessages(std::string folder);

  // Readable when a resume message may have come; call `listen` then.
  int fd() const { return source_; }
  void listen();
  std::optional<std::string> take(std::size_t step);

 private:
  std::string folder_;
  sys::Fd wake_fifo_;
  int source_ = -1;
  std::string pending_;
  std::map<std::size_t, std::string> heard_;
  std::map<std::size_t, std::size_t> taken_;
};

}  // namespace esc::probe
