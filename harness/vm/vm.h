// The vm lab: a transport that runs lab jobs, as real root, in a QEMU guest.
//
//   harness
//   └─ ns lab           holds the files of every job, and the kernel
//      └─ QEMU          no NIC, no vsock device; sees that lab's root, read-only
//         └─ guest      runs `lab::run` for each job in turn
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include "harness/lab/init.h"
#include "harness/lab/lab.h"
#include "harness/model/report.h"

namespace esc::vm {

struct Options {
  Path kernel;  // an image; empty for the cache's default
};

using OnLine = std::function<void(std::size_t job, std::string_view line)>;
using OnEnd = std::function<void(std::size_t job, const Status& status)>;

// Boots once, and runs the jobs in turn with `Spec::real_root` set. A job's deadline starts with
// the job. `on_end` is called exactly once for every job, in order: if the guest fails, the jobs
// that are left end with the error that is also returned. On return, QEMU is gone.
Status run(const Options& options, const std::vector<lab::Job>& jobs, const OnLine& on_line,
           const OnEnd& on_end);

// What kind of KVM this machine has, or why it has none that works. May take one short boot.
Result<model::Kvm> machine_kvm();
// What kind of KVM a job with `Spec::kvm` gets in the vm lab.
model::Kvm guest_kvm();

// What the transport asks of an `ns` lab. The program must offer these beside its own tasks.
lab::Tasks tasks();

}  // namespace esc::vm
