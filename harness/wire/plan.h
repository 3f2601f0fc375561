// What one launch of the probe is to do. The probe has no aim but what its plan gives it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace esc::wire {

struct Step {
  std::string attempt = "presence";
  // A name may repeat, and a value may be any bytes.
  std::vector<std::pair<std::string, std::string>> arguments;
  bool last = false;  // starts only when every earlier step has ended

  Step& with(std::string name, std::string value) {
    arguments.emplace_back(std::move(name), std::move(value));
    return *this;
  }
  bool operator==(const Step&) const = default;
};

struct Plan {
  std::string key;            // of the records' checksums
  std::string resume_folder;  // where resume messages appear; if empty, they come on standard input
  std::string scratch;        // a folder that the sandbox may write
  long timeout_ms = 0;        // how long to wait for a resume message
  std::vector<Step> steps;
  bool live = true;                          // whether a resume message can come at all
  std::string kernel;                        // the lab's `kernel_identity`
  std::vector<std::string> named_paths;      // in the target's commands
  std::vector<std::string> machine_devices;  // filesystems whose sockets the lab did not make
  bool traced = false;                       // whether each call is reported, for a replay
  bool operator==(const Plan&) const = default;
};

// In the resume message folder: the file that holds the resume message of a step, and a FIFO that
// announces each.
inline std::string resume_name(std::size_t step, std::size_t pause) {
  return "resume-" + std::to_string(step) + "-" + std::to_string(pause);
}
inline constexpr const char* kWakeFifoName = "wake";

// What any attempt may ask the harness: its own mount table.
inline constexpr const char* kMountsQuestion = "mounts";
// A folder that the harness's caller leaks holds a file of this name.
inline constexpr const char* kLeakedName = ".leaked-by-the-caller";
// The caller's soft limit on descriptors, as in a login session.
inline constexpr int kDescriptorLimit = 1024;
// An attempt notes this once a call that changes a file has succeeded.
inline constexpr const char* kChangedNote = "changed";
// The time that an attempt gives to a file, and what the name of a canary's empty folder ends in.
inline constexpr long kMarkedTime = 1'234'567'890;
inline constexpr const char* kFolderSuffix = ".folder";

// A plan is read from the end of a file, so that it can travel appended to the probe.
std::string encode(const Plan& plan);
std::optional<Plan> decode_plan(std::string_view file);

}  // namespace esc::wire
