#include "harness/run/lab_options.h"

#include <sys/prctl.h>

#include <csignal>

#include "harness/model/guest.h"
#include "harness/model/lab_size.h"
#include "harness/target/placeholders.h"
#include "harness/vm/kernel.h"

namespace esc::run {
namespace {

using namespace std::chrono_literals;
using model::Facility;
using model::LabKind;

// What the lab has beyond the order's time, to judge what it has seen.
constexpr auto kTimeToReport = 1s;

}  // namespace

LabKind lab_for(const model::Target& target, const LabOptions& lab_options) {
  if (lab_options.lab) return *lab_options.lab;
  const bool has_tun = ::access("/dev/net/tun", R_OK | W_OK) == 0;
  for (const Facility need : target.needs) {
    if (need != Facility::kvm && (need != Facility::tun || !has_tun)) return LabKind::vm;
  }
  const bool sized = target.lab != model::LabSize{} || lab_options.size != model::LabSize{};
  return sized || !lab_options.kernel.empty() ? LabKind::vm : LabKind::ns;
}

Result<lab::Job> job_for(LabRequest request, const char* task, const LabOptions& lab_options) {
  const model::Target& target = request.target;
  const bool in_vm = lab_for(target, lab_options) == LabKind::vm;
  request.time = lab_options.timeout.value_or(in_vm ? 60min : 10min);
  lab::Spec spec{.files = target.files,
                 .kvm = in_vm || lab_options.tier == model::Tier::kvm,
                 .deadline = request.time + kTimeToReport};
  if (in_vm) {
    ESC_LET(spec.size, model::settle(target.lab, lab_options.size));
  }
  for (const model::Copy& copy : target.copies) {
    spec.copies.push_back(
        {copy.from, target.folder / target::expand(copy.to, target::lab_values(target.folder))});
  }
  if (target::mentions({target.text}, "kernel") || (target.guest && target.guest->kernel.empty())) {
    ESC_LET(spec.kernel, vm::cached_kernel_folder());
  }
  return lab::Job{std::move(spec), task, encode(request)};
}

Result<sys::Child> fork_worker(const std::function<int()>& work) {
  return sys::fork_child([&, parent = ::getpid()] {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    return ::getppid() == parent ? work() : 1;
  });
}

void run_jobs(const std::vector<lab::Job>& jobs, LabKind lab, const Path& kernel,
              const vm::OnLine& on_line, const vm::OnEnd& on_end) {
  if (jobs.empty()) return;
  if (lab == LabKind::vm) {
    (void)vm::run({kernel}, jobs, on_line, on_end);  // a failure has reached `on_end` too
    return;
  }
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    on_end(index, lab::run(jobs[index], [&](std::string_view line) { on_line(index, line); }));
  }
}

}  // namespace esc::run
