#include "harness/vm/processor.h"

#include <cpuid.h>

#include <array>
#include <bit>

#include "harness/sys/files.h"
#include "harness/sys/text.h"

namespace esc::vm {
namespace {

// The value on the first line of /proc/cpuinfo that has this name.
std::string cpu_field(const std::string& cpuinfo, std::string_view name) {
  for (const std::string& line : sys::split(cpuinfo, "\n")) {
    if (line.starts_with(name)) return line.substr(line.find(':') + 1);
  }
  return "";
}

std::string hypervisor_name() {
  unsigned highest_leaf = 0;
  std::array<unsigned, 3> words{};
  __cpuid(0x40000000, highest_leaf, words[0], words[1], words[2]);
  const auto name = std::bit_cast<std::array<char, sizeof words>>(words);
  return {name.begin(), name.end()};
}

}  // namespace

Result<Processor> classify_processor(const std::string& cpuinfo, std::string_view hypervisor) {
  const std::string flags = cpu_field(cpuinfo, "flags");
  const bool intel = sys::has_word(flags, "vmx");
  if (!intel && !sys::has_word(flags, "svm")) {
    return fail("the processor has neither the vmx nor the svm flag, so KVM cannot run a guest");
  }
  // An emulator may take the name of a real model, and a KVM within it passes on only the name.
  const bool emulated =
      hypervisor.starts_with("TCG") || cpu_field(cpuinfo, "model name").contains("QEMU TCG");
  return Processor{intel ? "kvm_intel" : "kvm_amd", emulated ? model::Kvm::emulated
                                                    : sys::has_word(flags, "hypervisor")
                                                        ? model::Kvm::nested
                                                        : model::Kvm::hardware};
}

Result<Processor> this_processor() {
  ESC_LET(const std::string cpuinfo, sys::read_file("/proc/cpuinfo"));
  return classify_processor(cpuinfo, hypervisor_name());
}

}  // namespace esc::vm
