// What a machine's processor says of the KVM that it can have.
#pragma once

#include "harness/model/report.h"
#include "harness/sys/result.h"

namespace esc::vm {

struct Processor {
  std::string kvm_module;  // "kvm_intel" or "kvm_amd"
  model::Kvm kind = model::Kvm::emulated;
};

// From the text of /proc/cpuinfo, and the name that a hypervisor gives in CPUID.
Result<Processor> classify_processor(const std::string& cpuinfo, std::string_view hypervisor);

Result<Processor> this_processor();

}  // namespace esc::vm
