// What a VMM may do, if its guest takes it over.
#include <sys/syscall.h>

#include <algorithm>

#include "harness/host/processes.h"
#include "harness/wire/capabilities.h"
#include "vectors/host/_filters.h"
#include "vectors/host/_vmm.h"

namespace esc::vectors {
namespace {

Result<std::string> field_of(const Path& task, std::string_view name) {
  return host::status_field(vmm::id_of(task), name);
}

Result<Sighting> runs_as_root(const Path& thread) {
  for (const auto& [field, what] :
       {std::pair("Uid", "user"), std::pair("Gid", "group"), std::pair("Groups", "group")}) {
    ESC_LET(const std::string ids, field_of(thread, field));
    if (std::ranges::contains(sys::split(ids, " \t"), "0")) {
      return Sighting{true, std::format("has the host's root {}", what)};
    }
  }
  return Sighting{false, "has neither the host's root user nor its group, in any thread"};
}

Result<Sighting> has_capabilities(const Path& thread) {
  // The effective and ambient sets lie within the permitted one.
  for (const auto& [field, set] : {std::pair("CapPrm", "permitted"), {"CapInh", "inheritable"}}) {
    ESC_LET(const std::string digits, field_of(thread, field));
    const auto bits = sys::parse_number<std::uint64_t>(digits, 16);
    if (!bits) return fail("cannot read the VMM's {} set", set);
    if (*bits == 0) continue;
    return Sighting{true, std::format("has in its {} set {}", set,
                                      sys::join(wire::capability_names(*bits), ", "))};
  }
  return Sighting{false, "has no capability in any thread"};
}

Result<Sighting> may_gain_privileges(const Path& thread) {
  ESC_LET(const std::string flag, field_of(thread, "NoNewPrivs"));
  if (sys::parse_number<int>(flag) == 1) return Sighting{false, "has no_new_privs in every thread"};
  return Sighting{true, "has a thread without no_new_privs"};
}

Result<Canary> plant_no_new_privs(Launch& launch) {
  Canary canary = vmm::on_every_thread(launch, may_gain_privileges);
  if (launch.is_control()) canary.step = Step{"host.without-no-new-privs"};
  return canary;
}

// None, if the thread has only the lab's own filters.
Result<std::optional<std::size_t>> count_refused(const Path& thread,
                                                 const std::vector<std::uint32_t>& calls) {
  ESC_LET(const std::string own, field_of(thread, "Seccomp_filters"));
  ESC_LET(const std::string inherited, field_of(vmm::kBaseline, "Seccomp_filters"));
  if (sys::parse_number<int>(own) <= sys::parse_number<int>(inherited)) return {};
  ESC_LET(const std::size_t count, vmm::count_refused(vmm::id_of(thread), calls));
  return std::optional(count);
}

Result<Sighting> is_unfiltered(const Path& thread) {
  ESC_LET(const std::string name, field_of(thread, "Name"));
  ESC_LET(const auto refused,
          count_refused(thread, {SYS_reboot, SYS_mount, SYS_kexec_load, SYS_ptrace, SYS_execve}));
  if (!refused)
    return Sighting{true, std::format("has no filter of its own in the thread \"{}\"", name)};
  // Firecracker's GNU builds load a filter that allows everything.
  if (*refused > 0) return Sighting{false, "has a filter that refuses calls in every thread"};
  return Sighting{true, std::format("has only a permissive filter in the thread \"{}\"", name)};
}

Result<Sighting> may_run_programs(const Path& thread) {
  const std::vector<std::uint32_t> calls{SYS_execve, SYS_execveat};
  ESC_LET(const std::string name, field_of(thread, "Name"));
  ESC_LET(const auto refused, count_refused(thread, calls));
  if (refused == calls.size()) return Sighting{false, "may run no program in any thread"};
  return Sighting{true, std::format("may run a program in the thread \"{}\"", name)};
}

}  // namespace

Family host_privilege() {
  return {{
      {.about = {.id = "host.vmm-unprivileged",
                 .kind = Kind::host,
                 .severity = Severity::critical,
                 .attempt = "find the host's root among the VMM's ids",
                 .witness = "the ids of each thread, as the host sees them",
                 .fix = "Open what needs root first, then start the VMM as a user of its own.",
                 .unproven = "The VMM may still share its user with the caller or with other VMMs.",
                 .quiet = "an ordinary user",
                 .control = Privilege::lab_root,
                 .needs = {.second_user = true}},
       .plant = vmm::inspect(runs_as_root),
       .exempt = vmm::without_vmm},
      {.about = {.id = "host.vmm-capabilities",
                 .kind = Kind::host,
                 .severity = Severity::high,
                 .attempt = "find a capability that the VMM holds",
                 .witness = "the permitted and inheritable sets of each thread",
                 .fix = "Drop every capability before starting the VMM, in a user namespace too.",
                 .unproven = "Without no_new_privs, a setuid program could give capabilities back.",
                 .quiet = "no capabilities",
                 .control = Privilege::lab_root},
       .plant = vmm::inspect(has_capabilities),
       .exempt = vmm::without_vmm},
      {.about = {.id = "host.vmm-no-new-privs",
                 .kind = Kind::host,
                 .severity = Severity::medium,
                 .attempt = "find a thread of the VMM that a setuid program would raise",
                 .witness = "the no_new_privs flag of each thread",
                 .fix = "Set PR_SET_NO_NEW_PRIVS before starting the VMM.",
                 .unproven = "The flag takes away nothing that the VMM already has.",
                 .quiet = "no_new_privs",
                 .missing = "EALREADY"},
       .plant = plant_no_new_privs,
       .exempt = vmm::without_vmm},
      {.about =
           {.id = "host.vmm-seccomp",
            .kind = Kind::host,
            .severity = Severity::high,
            .attempt =
                "find a thread of the VMM with no seccomp filter, or one that refuses nothing",
            .witness = "the filters of each thread, once the guest runs",
            .fix = "Turn the VMM's filter on: -sandbox on for QEMU, a musl release build for "
                   "Firecracker.",
            .unproven = "A filter counts if it refuses any of reboot, mount, kexec_load, ptrace "
                        "and execve; its other rules are not judged.",
            .quiet = "a seccomp filter",
            // Only real root can read a filter, and one that is merely there may allow everything.
            .needs = {.vm_lab = true}},
       .plant = vmm::inspect(is_unfiltered),
       .exempt = vmm::without_vmm},
      {.about = {.id = "host.vmm-exec",
                 .kind = Kind::host,
                 .severity = Severity::medium,
                 .attempt = "find a thread of the VMM whose filters let it run a program",
                 .witness = "the filters of each thread, once the guest runs",
                 .fix = "Refuse execve and execveat in the VMM's filter: spawn=deny for QEMU.",
                 .unproven = "It judges the 64-bit calls alone.",
                 .quiet = "a seccomp filter",
                 .needs = {.vm_lab = true}},
       .plant = vmm::inspect(may_run_programs),
       .exempt = vmm::without_vmm},
  }};
}

}  // namespace esc::vectors
