// The architectures that escapement knows, and all that differs between them but machine code.
#pragma once

#include <elf.h>
#include <linux/audit.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace esc::wire {

enum class Arch { x86_64, aarch64 };
constexpr auto names(Arch) { return std::array<std::string_view, 2>{"x86_64", "aarch64"}; }

// A way to make a system call.
enum class Abi { x86_64, i386, x32, aarch64, arm };
inline constexpr std::size_t kAbiCount = 5;

struct AbiFacts {
  std::string_view name;
  Arch arch;
  std::uint32_t audit_arch;  // as a filter sees it
  std::uint32_t libseccomp_token;
  std::string_view profile_name;  // in an OCI seccomp profile, after SCMP_ARCH_
  std::string_view systemd_name;
};

constexpr AbiFacts facts(Abi abi) {
  constexpr std::array<AbiFacts, kAbiCount> kFacts{{
      {"x86-64", Arch::x86_64, AUDIT_ARCH_X86_64, AUDIT_ARCH_X86_64, "X86_64", "x86-64"},
      {"i386", Arch::x86_64, AUDIT_ARCH_I386, AUDIT_ARCH_I386, "X86", "x86"},
      {"x32", Arch::x86_64, AUDIT_ARCH_X86_64, EM_X86_64 | __AUDIT_ARCH_LE, "X32", "x32"},
      {"aarch64", Arch::aarch64, AUDIT_ARCH_AARCH64, AUDIT_ARCH_AARCH64, "AARCH64", "arm64"},
      {"arm", Arch::aarch64, AUDIT_ARCH_ARM, AUDIT_ARCH_ARM, "ARM", "arm"},
  }};
  return kFacts.at(static_cast<std::size_t>(abi));
}

// How QEMU boots the vm lab.
struct BootFacts {
  std::string_view qemu;
  std::string_view qemu_package;
  std::string_view accelerated;  // QEMU's options with KVM
  std::string_view emulated;     // and without, where the guest gets a KVM of its own
  std::string_view firmware;     // a quicker one than QEMU's default, where it is installed
  std::string_view kernel_options;
  std::string_view chipset;  // its PCI devices
};

struct ArchFacts {
  Abi abi;                         // its own
  Abi abi_32_bit;                  // that of the programs of its 32-bit predecessor
  std::string_view package_name;   // to Debian, Go and container images
  std::string_view kernel_symbol;  // which is on in the .config of its kernels
  std::uint16_t elf_machine;
  std::uint64_t largest_page;
  std::string_view exit_code;  // machine code that ends its process with status 0
  BootFacts boot;
};

constexpr ArchFacts facts(Arch arch) {
  using namespace std::string_view_literals;
  if (arch == Arch::x86_64) {
    return {.abi = Abi::x86_64,
            .abi_32_bit = Abi::i386,
            .package_name = "amd64",
            .kernel_symbol = "X86_64",
            .elf_machine = EM_X86_64,
            .largest_page = 0x1000,
            // xor edi, edi; mov eax, SYS_exit; syscall
            .exit_code = "\x31\xff\xb8\x3c\0\0\0\x0f\x05"sv,
            .boot = {.qemu = "qemu-system-x86_64",
                     .qemu_package = "qemu-system-x86",
                     .accelerated = "-M q35,sata=off,smbus=off -accel kvm -cpu max",
                     // Without the features that are slower emulated than done without.
                     .emulated = "-M q35,sata=off,smbus=off -accel tcg -cpu max,-la57,-erms,-fsrm",
                     .firmware = "qboot.rom",
                     // A loaded machine can fail the timer check. Debian turns x32 off.
                     .kernel_options = "console=ttyS0 no_timer_check 8250.nr_uarts=1 i8042.nokbd "
                                       "i8042.noaux pci=lastbus=0,noearly syscall.x32=y",
                     .chipset = "8086:29c0 8086:2918"}};
  }
  return {.abi = Abi::aarch64,
          .abi_32_bit = Abi::arm,
          .package_name = "arm64",
          .kernel_symbol = "ARM64",
          .elf_machine = EM_AARCH64,
          .largest_page = 0x10000,
          // mov x0, #0; mov x8, #SYS_exit; svc #0
          .exit_code = "\0\0\x80\xd2\xa8\x0b\x80\xd2\x01\0\0\xd4"sv,
          .boot = {.qemu = "qemu-system-aarch64",
                   .qemu_package = "qemu-system-arm",
                   .accelerated = "-M virt,gic-version=max -accel kvm -cpu host",
                   // It runs 32-bit programs, and has no pointer authentication to emulate.
                   .emulated = "-M virt,gic-version=3,virtualization=on -accel tcg -cpu cortex-a72",
                   .kernel_options = "console=ttyAMA0",
                   .chipset = "1b36:0008"}};
}

#if defined(__x86_64__)
inline constexpr Arch kArch = Arch::x86_64;
#elif defined(__aarch64__)
inline constexpr Arch kArch = Arch::aarch64;
#else
#error "escapement runs on x86-64 and aarch64"
#endif
inline constexpr Abi kAbi = facts(kArch).abi;

// Whether it is the one that its architecture's own programs use.
constexpr bool is_plain(Abi abi) { return abi == facts(facts(abi).arch).abi; }

// All but its own.
std::vector<Abi> other_abis(Arch arch);

inline constexpr std::uint32_t kX32Bit = 0x40000000;

// As a filter sees it. None if the ABI has no such call.
std::optional<std::uint32_t> call_number(Abi abi, std::string_view name);
std::vector<std::string_view> call_names(Abi abi);

}  // namespace esc::wire
