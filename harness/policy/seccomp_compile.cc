#include "harness/policy/seccomp_compile.h"

#include <seccomp.h>
#include <sys/mman.h>
#include <sys/time.h>

#include <memory>

#include "harness/policy/bpf.h"
#include "harness/policy/consumer.h"
#include "harness/sys/process.h"

namespace esc::policy {
namespace {

scmp_arg_cmp to_libseccomp(const Condition& condition) {
  const bool masked = condition.comparison == Comparison::masked_eq;
  return {.arg = condition.index,
          .op = static_cast<scmp_compare>(SCMP_CMP_NE + static_cast<int>(condition.comparison)),
          .datum_a = masked ? condition.mask : condition.value,
          .datum_b = masked ? condition.value : 0};
}

Status add_to_filter(scmp_filter_ctx filter, const SeccompRule& rule) {
  std::vector<scmp_arg_cmp> conditions;
  conditions.reserve(rule.conditions.size());
  for (const Condition& condition : rule.conditions) conditions.push_back(to_libseccomp(condition));
  for (const std::string& name : rule.calls) {
    const int number = ::seccomp_syscall_resolve_name(name.c_str());
    if (number == __NR_SCMP_ERROR) continue;
    const int failure = -::seccomp_rule_add_array(filter, rule.action, number, conditions.size(),
                                                  conditions.data());
    if (failure == 0) continue;
    return fail("syscalls[{}] (line {}): libseccomp refuses the rule for {}: {}", rule.position,
                rule.line, sys::printable(name),
                failure == EEXIST ? "an earlier rule gives the same call another action"
                                  : std::strerror(failure));
  }
  return {};
}

// A new filter has this machine's own.
bool set_abis(scmp_filter_ctx filter, const SeccompProfile& profile) {
  const auto add = [&](wire::Abi abi) {
    return ::seccomp_arch_add(filter, facts(abi).libseccomp_token) == 0;
  };
  if (profile.arch != wire::kArch &&
      (!add(facts(profile.arch).abi) || ::seccomp_arch_remove(filter, SCMP_ARCH_NATIVE) != 0))
    return false;
  return std::ranges::all_of(profile.other_abis, add);
}

Result<std::vector<sock_filter>> export_program(scmp_filter_ctx filter) {
  const sys::Fd file(::memfd_create("filter", MFD_CLOEXEC));
  if (!file) return fail_errno("cannot make a file for the filter");
  if (const int failure = -::seccomp_export_bpf(filter, file.get())) {
    return fail("libseccomp cannot compile the profile: {}", std::strerror(failure));
  }
  std::vector<sock_filter> program(::lseek(file.get(), 0, SEEK_END) / sizeof(sock_filter));
  if (::pread(file.get(), program.data(), program.size() * sizeof(sock_filter), 0) < 0) {
    return fail_errno("cannot read the compiled filter");
  }
  return program;
}

}  // namespace

Result<std::vector<sock_filter>> compile_profile(const SeccompProfile& profile) {
  // Left alone, libseccomp asks this kernel which actions it has; the filter may be for another.
  constexpr unsigned kEveryAction = 6;
  ::seccomp_api_set(kEveryAction);
  const std::unique_ptr<void, void (*)(scmp_filter_ctx)> filter(
      ::seccomp_init(profile.default_action), ::seccomp_release);
  if (!filter || !set_abis(filter.get(), profile)) {
    return fail("libseccomp refuses the profile's default action or architectures");
  }
  for (const SeccompRule& rule : profile.rules) {
    // libseccomp refuses a rule that repeats the default, so runtimes drop it.
    if (rule.action != profile.default_action) ESC_TRY(add_to_filter(filter.get(), rule));
  }
  return export_program(filter.get());
}

Result<std::vector<sock_filter>> compile_untrusted_profile(const SeccompProfile& profile) {
  constexpr itimerval kProcessorTime{.it_value = {.tv_sec = 1}};
  ESC_LET(sys::Pipe pipe, sys::make_pipe());
  ESC_LET(sys::Child child, sys::fork_child([&] {
            ::setitimer(ITIMER_VIRTUAL, &kProcessorTime, nullptr);
            const auto program = compile_profile(profile);
            const std::string_view bytes = program ? bytes_of(*program) : program.error().message;
            return sys::write_all(pipe.write.get(), bytes) && program ? 0 : 1;
          }));
  pipe.write.reset();
  ESC_LET(const std::string bytes, sys::read_all(pipe.read.get(), sys::kMiB));
  const sys::Ending ending = child.wait();
  if (ending.signalled) {
    return fail(
        "libseccomp hangs or crashes on the conditions of this profile, as it would in a "
        "runtime: make those of each call disjoint");
  }
  if (!ending.success()) return Error{bytes};
  return decode_filter(bytes);
}

Result<std::vector<sock_filter>> compile_oci_profile(const sys::Node& profile) {
  return compile_profile(
      read_seccomp_profile(profile, {Dialect::docker, default_capabilities(Runtime::docker)}));
}

}  // namespace esc::policy
