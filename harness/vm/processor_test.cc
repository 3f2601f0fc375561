#include "harness/vm/processor.h"

#include <gmock/gmock.h>

namespace esc::vm {
namespace {

using model::Kvm;

Result<Processor> classify(std::string_view name, std::string_view flags,
                           std::string_view hypervisor = "") {
  return classify_processor(std::format("processor\t: 0\nmodel\t\t: 85\nmodel name\t: {}\n"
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

TEST(Processor, AnArmGuestIsNestedOnlyOnACoreThatNoEmulatorCopies) {
  const auto kind = [](std::string_view maker, std::string_view part, std::string_view machine) {
    const std::string cpuinfo = std::format("CPU implementer\t: {}\nCPU part\t: {}\n", maker, part);
    return classify_arm_processor(cpuinfo, machine).kind;
  };
  EXPECT_EQ(kind("0x41", "0xd08", "raspberrypi,4-model-b"), Kvm::hardware);
  EXPECT_EQ(kind("0x41", "0xd08", "linux,dummy-virt"), Kvm::emulated);
  EXPECT_EQ(kind("0x00", "0x051", "QEMU\nQEMU Virtual Machine\n"), Kvm::emulated);
  EXPECT_EQ(kind("0x41", "0xd4f", "QEMU\nKVM Virtual Machine\n"), Kvm::nested);
  EXPECT_EQ(kind("0x61", "0x000", "Apple Virtualization Generic Platform"), Kvm::nested);
}

}  // namespace
}  // namespace esc::vm
