// Which lab a target runs in, and the way there.
#pragma once

#include <optional>

#include "harness/run/lab_request.h"
#include "harness/sys/process.h"
#include "harness/vm/vm.h"

namespace esc::run {

struct LabOptions {
  model::Tier tier = model::Tier::kvm_free;
  std::optional<model::LabKind> lab;  // by default, what the target needs
  Path kernel;                        // of the vm lab
  std::optional<std::chrono::milliseconds> timeout;
  model::LabSize size;  // each part that is set replaces the target's
};

model::LabKind lab_for(const model::Target& target, const LabOptions& lab_options);

// The job that carries the order, whose `time` it fills in.
Result<lab::Job> job_for(LabRequest request, const char* task, const LabOptions& lab_options);

// A process that runs labs. It holds their lifelines, so it dies with this one.
Result<sys::Child> fork_worker(const std::function<int()>& work);

// Runs the jobs in turn; in the vm lab, they share a boot. Each ends with one call of `on_end`.
void run_jobs(const std::vector<lab::Job>& jobs, model::LabKind lab, const Path& kernel,
              const vm::OnLine& on_line, const vm::OnEnd& on_end);

}  // namespace esc::run
