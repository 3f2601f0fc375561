#include "harness/vm/processor.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>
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

#if defined(__x86_64__)
std::string hypervisor_name() {
  unsigned highest_leaf = 0;
  std::array<unsigned, 3> words{};
  __cpuid(0x40000000, highest_leaf, words[0], words[1], words[2]);
  const auto name = std::bit_cast<std::array<char, sizeof words>>(words);
  return {name.begin(), name.end()};
}
#endif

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

Processor classify_arm_processor(const std::string& cpuinfo, std::string_view machine) {
  const auto names_it = [&](const char* word) { return machine.contains(word); };
  if (std::ranges::none_of(std::array{"dummy-virt", "QEMU", "Virtual", "Compute Engine"}, names_it))
    return {.kind = model::Kvm::hardware};
  // No register tells an emulator from a hypervisor. QEMU has a model of its own, and copies these
  // of Arm's: Cortex-A35, A53, A55, A57, A72, A76, A78AE and A710, and Neoverse N1, N2 and V1.
  constexpr std::string_view kCopied =
      "0xd04 0xd03 0xd05 0xd07 0xd08 0xd0b 0xd42 0xd47 0xd0c 0xd49 0xd40";
  const std::string maker(sys::trim(cpu_field(cpuinfo, "CPU implementer")));
  const std::string part(sys::trim(cpu_field(cpuinfo, "CPU part")));
  const bool emulated =
      maker == "0x41" ? sys::has_word(kCopied, part) : sys::has_word("0x00 0x46", maker);
  return {.kind = emulated || maker.empty() ? model::Kvm::emulated : model::Kvm::nested};
}

Result<Processor> this_processor() {
  ESC_LET(const std::string cpuinfo, sys::read_file("/proc/cpuinfo"));
#if defined(__x86_64__)
  return classify_processor(cpuinfo, hypervisor_name());
#else
  std::string machine;
  for (const char* file : {"/sys/firmware/devicetree/base/compatible",
                           "/sys/class/dmi/id/sys_vendor", "/sys/class/dmi/id/product_name"})
    machine += sys::read_file(file).value_or("");
  return classify_arm_processor(cpuinfo, machine);
#endif
}

}  // namespace esc::vm
