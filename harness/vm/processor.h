// What a machine's processor says of the KVM that it can have.
#pragma once

#include "harness/model/report.h"
#include "harness/sys/result.h"

namespace esc::vm {

struct Processor {
  std::string kvm_module;  // "kvm_intel" or "kvm_amd"; none on aarch64, where KVM is built in
  model::Kvm kind = model::Kvm::emulated;
};

// From the text of /proc/cpuinfo, and the name that a hypervisor gives in CPUID.
Result<Processor> classify_processor(const std::string& cpuinfo, std::string_view hypervisor);

// From the text of /proc/cpuinfo, and the names that the firmware gives the machine.
Processor classify_arm_processor(const std::string& cpuinfo, std::string_view machine);

Result<Processor> this_processor();

}  // namespace esc::vm
