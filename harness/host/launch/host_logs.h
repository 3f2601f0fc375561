// The host-side record of a refusal.
#pragma once

#include <map>

#include "harness/host/launch/launch.h"

namespace esc::host {

// The patterns of which the target expects one for this vector.
Strings expected_records(const model::Target& target, std::string_view id);

// The files that the globs name now. Placeholders come from `values`.
std::vector<Path> matching_files(const Strings& globs, const target::Values& values);

// A service of a launch. Only what is logged after that launch has started counts.
class HostLogs {
 public:
  explicit HostLogs(Launch& launch) : launch_(launch) {}
  Status start();

  // The first line that matches. The error says what was expected and which logs were searched.
  // With `wait`, a logger that lags is given time.
  Result<std::string> find(const Strings& patterns, bool wait);

 private:
  std::optional<std::string> search(const Strings& patterns) const;

  Launch& launch_;
  // By device and inode, so that a log that is rotated brings no old line with it.
  std::map<std::pair<dev_t, ino_t>, off_t> sizes_;
};

}  // namespace esc::host
