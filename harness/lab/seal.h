// The check that a lab has no way out. It only looks; it sends nothing.
#pragma once

#include <cerrno>
#include <vector>

#include "harness/sys/mounts.h"
#include "harness/sys/text.h"

namespace esc::lab {

// What the lab's pid 1 sees before anything has been launched.
struct Survey {
  int pid = 0;
  Strings live_interfaces;
  std::size_t routes = 0;
  std::vector<sys::MountEntry> mounts;
  Strings devices;  // under /dev, beside the terminals
  std::vector<int> descriptors;
  Strings environment;
  bool is_real_root = false;
  bool has_terminal = false;
  bool has_keys = false;
  bool unfiltered = false;  // the vsock filter is not in force
};

// The `code` of the error of a lab that was built but is not sealed, and the status of its pid 1.
inline constexpr int kUnsealed = ENOTRECOVERABLE;
inline Error unsealed(const std::string& why) {
  return {"the lab is not sealed: " + why, kUnsealed};
}

Result<Survey> survey();
// Each way in which the lab is not sealed.
Strings breaches(const Survey& survey, bool real_root);

}  // namespace esc::lab
