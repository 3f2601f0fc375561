// Runs one task in a sealed lab of fresh namespaces.
//
//   harness            holds the lifeline
//   └─ lab's pid 1     builds the root, checks the seal, exits with the lifeline or the deadline
//      └─ judge        the task; in a second user namespace, which locks the read-only mounts
//         └─ host      a child pid namespace for launchers, hooks and decoys
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "harness/model/target.h"
#include "harness/sys/names.h"

namespace esc::lab {

// What runs in a lab: a target's commands, or only the harness's own programs, QEMU among them.
enum class Workload { launcher, harness };
constexpr auto names(Workload) { return sys::Names<2>{"launcher", "harness"}; }

struct Spec {
  std::vector<Path> files;          // read-only, at the same paths
  std::vector<model::Copy> copies;  // writable and disposable; `to` is a plain absolute path
  Path kernel;                      // a folder to show as model::kLabKernel, if any
  bool kvm = false;                 // pass on /dev/kvm
  // Only inside the vm lab's guest: no user namespaces, and the guest's own devices and cgroups.
  bool real_root = false;
  Workload workload = Workload::launcher;
  std::chrono::milliseconds deadline{};
  model::LabSize size;
};

struct Job {
  Spec spec;
  std::string task;
  std::string input;
};

using OnLine = std::function<void(std::string_view)>;

inline constexpr std::size_t kLongestLine = 4 * sys::kMiB;

// Gives each line that the task emits. On return, every process of the lab is gone.
Status run(const Job& job, const OnLine& on_line);

// How the lab's pid 1 is started: the program's first argument, and its descriptors.
inline constexpr std::string_view kInitWord = "__lab";
inline constexpr int kLifelineFd = 3;
inline constexpr int kInputFd = 4;
inline constexpr int kOutputFd = 5;

}  // namespace esc::lab
