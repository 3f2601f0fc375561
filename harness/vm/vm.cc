#include "harness/vm/vm.h"

#include <algorithm>

#include "harness/vm/kvm.h"
#include "harness/vm/machine.h"

namespace esc::vm {
namespace {

constexpr const char* kMachineTask = "vm";

Result<VmRequest> make_request(const Options& options, const std::vector<lab::Job>& jobs) {
  ESC_LET(Kernel kernel, find_kernel(options.kernel));
  ESC_LET(Qemu qemu, find_qemu());
  // Where KVM does not nest, only an emulated processor can give the guest a KVM of its own.
  const bool needs_kvm = std::ranges::any_of(jobs, [](const auto& job) { return job.spec.kvm; });
  const bool accelerated = needs_kvm ? guest_kvm() == model::Kvm::nested : bool(machine_kvm());
  const bool slow = accelerated && *machine_kvm() == model::Kvm::emulated;
  return VmRequest{std::move(kernel), accelerated, jobs, std::move(qemu), slow};
}

lab::Job holder_of(const VmRequest& request) {
  std::vector<Path> files{request.kernel.image, request.kernel.modules};
  files.append_range(files_of(request.qemu));
  for (const lab::Job& job : request.jobs) {
    files.insert(files.end(), job.spec.files.begin(), job.spec.files.end());
    for (const model::Copy& copy : job.spec.copies) files.push_back(copy.from);
    if (!job.spec.kernel.empty()) files.push_back(job.spec.kernel);
  }
  return {.spec = {.files = files,
                   .kvm = request.accelerated,
                   .workload = lab::Workload::harness,
                   .deadline = longest_hold(request)},
          .task = kMachineTask,
          .input = encode(request)};
}

}  // namespace

Status run(const Options& options, const std::vector<lab::Job>& jobs, const OnLine& on_line,
           const OnEnd& on_end) {
  if (jobs.empty()) return {};
  std::size_t current = 0;
  const auto relay = [&](std::string_view line) {
    const std::optional<Event> event = decode_event(line);
    if (!event || current == jobs.size()) return;
    if (event->kind == Event::Kind::output) on_line(current, event->text);
    if (event->kind == Event::Kind::succeeded) on_end(current++, {});
    if (event->kind == Event::Kind::failed) on_end(current++, Error{std::string(event->text)});
  };
  const Result<VmRequest> request = make_request(options, jobs);
  const Status held = request ? lab::run(holder_of(*request), relay) : request.error();
  if (current == jobs.size()) return {};
  Error error = held ? fail("the vm lab ended before its jobs did") : held.error();
  while (current < jobs.size()) on_end(current++, error);
  return error;
}

lab::Tasks tasks() { return {{kMachineTask, hold_machine}, {kKvmTrialTask, kvm_trial}}; }

}  // namespace esc::vm
