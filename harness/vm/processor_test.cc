#include "harness/vm/processor.h"

#include <gmock/gmock.h>

namespace esc::vm {
namespace {

using model::Kvm;

Result<Processor> classify(std::string_view name, std::string_view flags,
                           std::string_view hypervisor = "") {
  return classify_processor(fmt::format("processor\t: 0\nmodel\t\t: 85\nmodel name\t: {}\n"
                                        "flags\t\t: fpu {}\nvmx flags\t: vnmi ept\n",
                                        name, flags),
                            hypervisor);
}

TEST(Processor, EachVendorHasItsOwnModule) {
  EXPECT_EQ(classify("Intel Xeon", "vmx smx")->kvm_module, "kvm_intel");
  EXPECT_EQ(classify("AMD EPYC", "svm svm_lock")->kvm_module, "kvm_amd");
  EXPECT_FALSE(classify("AMD EPYC", "svm_lock hypervisor"));
}

TEST(Processor, OnlyAMachineWithNoHypervisorIsHardware) {
  EXPECT_EQ(classify("Intel Xeon", "vmx")->kind, Kvm::hardware);
  EXPECT_EQ(classify("AMD EPYC", "svm")->kind, Kvm::hardware);
  EXPECT_EQ(classify("Intel Xeon", "vmx hypervisor", "Microsoft Hv")->kind, Kvm::nested);
  EXPECT_EQ(classify("AMD EPYC", "hypervisor svm", "KVMKVMKVM")->kind, Kvm::nested);
}

TEST(Processor, AnEmulatorIsKnownUnderAnyName) {
  EXPECT_EQ(classify("AMD EPYC", "hypervisor svm", "TCGTCGTCGTCG")->kind, Kvm::emulated);
  EXPECT_EQ(classify("QEMU TCG CPU version 2.5+", "hypervisor svm", "KVMKVMKVM")->kind,
            Kvm::emulated);
}

}  // namespace
}  // namespace esc::vm
