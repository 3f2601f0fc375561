// A guest of a few instructions, which adds two numbers and hands the sum to its VMM.
#include <fcntl.h>
#include <linux/kvm.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <cstring>

#include "harness/vm/kvm.h"
#include "harness/wire/arch.h"

namespace esc::vm {
namespace {

constexpr std::size_t kTrialMemory = facts(wire::kArch).largest_page;
constexpr int kTrialSum = 42;

#if defined(__x86_64__)

// A processor leaves reset 16 bytes below 4 GiB: mov al, 20; add al, 22; out 0x10, al
constexpr std::uint64_t kResetAddress = (1ULL << 32) - 16;
constexpr std::array<unsigned char, 6> kTrialCode{0xb0, 20, 0x04, 22, 0xe6, 0x10};

int machine_type(int) { return 0; }
bool prepare_machine(int machine) { return ::ioctl(machine, KVM_SET_TSS_ADDR, 0xfffbd000) == 0; }
bool prepare_cpu(int, int) { return true; }
bool gave_sum(const kvm_run& state) {
  return state.exit_reason == KVM_EXIT_IO &&
         reinterpret_cast<const char*>(&state)[state.io.data_offset] == kTrialSum;
}

#else

// mov w0, #20; add w0, w0, #22; mov x1, #0x100000; strb w0, [x1]
constexpr std::uint64_t kResetAddress = 0;
constexpr std::array<std::uint32_t, 4> kTrialCode{0x52800280, 0x11005800, 0xd2a00201, 0x39000020};

// The width of the guest's addresses. Some processors have fewer bits than KVM's default.
int machine_type(int kvm) { return ::ioctl(kvm, KVM_CHECK_EXTENSION, KVM_CAP_ARM_VM_IPA_SIZE); }
bool prepare_machine(int) { return true; }
bool prepare_cpu(int machine, int cpu) {
  kvm_vcpu_init init{};
  return ::ioctl(machine, KVM_ARM_PREFERRED_TARGET, &init) == 0 &&
         ::ioctl(cpu, KVM_ARM_VCPU_INIT, &init) == 0;
}
bool gave_sum(const kvm_run& state) {
  return state.exit_reason == KVM_EXIT_MMIO && state.mmio.data[0] == kTrialSum;
}

#endif

}  // namespace

Status kvm_trial(const lab::Host& host, const std::string&) {
  auto* const memory = static_cast<char*>(
      ::mmap(nullptr, kTrialMemory, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (memory == MAP_FAILED) return fail_errno("cannot map the guest's memory");
  std::memcpy(memory + kResetAddress % kTrialMemory, kTrialCode.data(), sizeof kTrialCode);
  const kvm_userspace_memory_region region{
      .guest_phys_addr = kResetAddress - kResetAddress % kTrialMemory,
      .memory_size = kTrialMemory,
      .userspace_addr = reinterpret_cast<std::uintptr_t>(memory)};

  ESC_TRY(host.become_user());
  ESC_LET(const sys::Fd kvm, sys::open_file("/dev/kvm", O_RDWR));
  const sys::Fd machine(
      TEMP_FAILURE_RETRY(::ioctl(kvm.get(), KVM_CREATE_VM, machine_type(kvm.get()))));
  if (!machine || !prepare_machine(machine.get()) ||
      ::ioctl(machine.get(), KVM_SET_USER_MEMORY_REGION, &region) != 0) {
    return fail_errno("cannot make a virtual machine");
  }
  const sys::Fd cpu(::ioctl(machine.get(), KVM_CREATE_VCPU, 0));
  if (!cpu || !prepare_cpu(machine.get(), cpu.get()) ||
      TEMP_FAILURE_RETRY(::ioctl(cpu.get(), KVM_RUN, 0)) != 0) {
    return fail_errno("cannot run a vCPU");
  }
  const void* shared = ::mmap(nullptr, ::ioctl(kvm.get(), KVM_GET_VCPU_MMAP_SIZE, 0), PROT_READ,
                              MAP_SHARED, cpu.get(), 0);
  if (shared == MAP_FAILED) return fail_errno("cannot map the vCPU's state");
  const auto& state = *static_cast<const kvm_run*>(shared);
  if (gave_sum(state)) return {};
  return fail("the vCPU stopped early, with exit reason {}", state.exit_reason);
}

}  // namespace esc::vm
