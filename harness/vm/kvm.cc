#include "harness/vm/kvm.h"

#include "harness/vm/processor.h"
#include "harness/vm/vm.h"

namespace esc::vm {
namespace {

using namespace std::chrono_literals;

// A kernel may have the other vendor's module built in, with a setting that means nothing.
bool offers_nesting(const Processor& processor) {
  if (processor.kvm_module.empty()) return false;
  const std::string value =
      sys::read_file(std::format("/sys/module/{}/parameters/nested", processor.kvm_module))
          .value_or("");
  return value.starts_with('Y') || value.starts_with('1');
}

Result<model::Kvm> examine_kvm() {
  ESC_LET(const Processor processor, this_processor());
  if (!sys::exists("/dev/kvm")) {
    if (processor.kvm_module.empty()) return fail("there is no /dev/kvm; Linux must start at EL2");
    return fail("there is no /dev/kvm; load {}", processor.kvm_module);
  }
  if (::access("/dev/kvm", R_OK | W_OK) != 0)
    return fail("this user may not open /dev/kvm; join its group, usually kvm, and log in again");
  const Status trial =
      lab::run({.spec = {.kvm = true, .workload = lab::Workload::harness, .deadline = 8s},
                .task = kKvmTrialTask},
               [](auto) {});
  if (!trial) return fail("KVM did not run a trial guest: {}", trial.error().message);
  return processor.kind;
}

}  // namespace

Result<model::Kvm> machine_kvm() {
  static const Result<model::Kvm> kFound = examine_kvm();
  return kFound;
}

model::Kvm guest_kvm() {
  const bool real = machine_kvm().value_or(model::Kvm::emulated) != model::Kvm::emulated;
  return real && offers_nesting(*this_processor()) ? model::Kvm::nested : model::Kvm::emulated;
}

}  // namespace esc::vm
