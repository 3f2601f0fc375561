#include "harness/vm/kvm.h"

#include <fcntl.h>
#include <linux/kvm.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>

#include "harness/vm/processor.h"
#include "harness/vm/vm.h"

namespace esc::vm {
namespace {

using namespace std::chrono_literals;

// A kernel may have the other vendor's module built in, with a setting that means nothing.
bool offers_nesting(const Processor& processor) {
  const std::string value =
      sys::read_file(fmt::format("/sys/module/{}/parameters/nested", processor.kvm_module))
          .value_or("");
  return value.starts_with('Y') || value.starts_with('1');
}

Result<model::Kvm> examine_kvm() {
  ESC_LET(const Processor processor, this_processor());
  if (!sys::exists("/dev/kvm")) return fail("there is no /dev/kvm; load {}", processor.kvm_module);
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

Status kvm_trial(const lab::Host& host, const std::string&) {
  constexpr std::size_t kPage = 4096;
  // A processor leaves reset 16 bytes below 4 GiB: mov al, 20; add al, 22; out 0x10, al
  constexpr std::array<unsigned char, 6> kCode{0xb0, 20, 0x04, 22, 0xe6, 0x10};
  alignas(kPage) static std::array<unsigned char, kPage> memory;
  std::ranges::copy(kCode, memory.end() - 16);
  const kvm_userspace_memory_region region{
      .guest_phys_addr = (1ULL << 32) - kPage,
      .memory_size = kPage,
      .userspace_addr = reinterpret_cast<std::uintptr_t>(memory.data())};

  ESC_TRY(host.become_user());
  ESC_LET(const sys::Fd kvm, sys::open_file("/dev/kvm", O_RDWR));
  const sys::Fd machine(TEMP_FAILURE_RETRY(::ioctl(kvm.get(), KVM_CREATE_VM, 0)));
  if (!machine || ::ioctl(machine.get(), KVM_SET_TSS_ADDR, 0xfffbd000) != 0 ||
      ::ioctl(machine.get(), KVM_SET_USER_MEMORY_REGION, &region) != 0) {
    return fail_errno("cannot make a virtual machine");
  }
  const sys::Fd cpu(::ioctl(machine.get(), KVM_CREATE_VCPU, 0));
  if (!cpu || TEMP_FAILURE_RETRY(::ioctl(cpu.get(), KVM_RUN, 0)) != 0) {
    return fail_errno("cannot run a vCPU");
  }
  const void* shared = ::mmap(nullptr, 2 * kPage, PROT_READ, MAP_SHARED, cpu.get(), 0);
  if (shared == MAP_FAILED) return fail_errno("cannot map the vCPU's state");
  const auto* state = static_cast<const kvm_run*>(shared);
  if (state->exit_reason != KVM_EXIT_IO ||
      static_cast<const char*>(shared)[state->io.data_offset] != 42) {
    return fail("the vCPU stopped early, with exit reason {}", state->exit_reason);
  }
  return {};
}

Result<model::Kvm> machine_kvm() {
  static const Result<model::Kvm> kFound = examine_kvm();
  return kFound;
}

model::Kvm guest_kvm() {
  const bool real = machine_kvm().value_or(model::Kvm::emulated) != model::Kvm::emulated;
  return real && offers_nesting(*this_processor()) ? model::Kvm::nested : model::Kvm::emulated;
}

}  // namespace esc::vm
