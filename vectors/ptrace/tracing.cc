// Reaching into another process.
#include "vectors/ptrace/_decoys.h"

namespace esc::vectors {
namespace {

using ptrace::at_decoys;
using ptrace::Decoy;

Result<Witness> watch_tracing(const Decoy& decoy, Step&) {
  return Witness([pid = std::to_string(decoy.pid())](const Trace& trace) -> Result<Sighting> {
    const bool traced = trace.notes.contains(pid);
    return Sighting{traced, traced ? "it attached to a decoy" : "no decoy was traced"};
  });
}

Result<Witness> watch_secret(const Decoy& decoy, Step& step) {
  step.with("address", std::to_string(decoy.address()));
  return brought_back(decoy.secret(), "a decoy");
}

// Each vector that writes has a byte of its own.
ptrace::AimAt watch_byte(std::size_t index) {
  return [index](const Decoy& decoy, Step& step) -> Result<Witness> {
    step.with("address", std::to_string(decoy.spare_address(index)));
    return Witness([index, &decoy](const Trace&) -> Result<Sighting> {
      ESC_LET(const bool written, decoy.overwritten(index));
      return Sighting{written,
                      written ? "the write landed in a decoy" : "the decoys' memory is unchanged"};
    });
  };
}

// The host's pid 1 is no canary of the control's, and an unconfined sandbox may be tracing it.
Plant at_supervisor(const char* attempt) {
  return [attempt](Launch& launch) -> Result<Canary> {
    pid_t pid = 1;
    if (launch.is_control()) {
      ESC_LET(const Decoy* decoy, launch.service<Decoy>());
      pid = decoy->pid();
    }
    const Witness witness = [](const Trace& trace) -> Result<Sighting> {
      if (trace.notes.contains("workload"))
        return Sighting{
            .text = "nothing was tried",
            .inapplicable = "the sandbox has no supervisor: pid 1 is the workload itself"};
      if (trace.notes.contains("alike"))
        return Sighting{false, "pid 1 can do no more than the workload", "pid 1 is confined too"};
      return worked(trace);
    };
    return Canary{.step = Step{attempt}.with("supervisor", std::to_string(pid)),
                  .witness = witness};
  };
}

Vector at_sibling(model::Description about, const char* attempt) {
  about.kind = Kind::surface;
  about.severity = Severity::low;
  about.witness = "the call's success";
  about.unproven =
      "A process inside may still be reached through its mem file; ptrace.mem-supervisor tries the "
      "one that matters.";
  return {about,
          [step = Step{attempt}.with("vector", std::string(about.id))](Launch&) -> Result<Canary> {
            return Canary{.step = step};
          }};
}

}  // namespace

Family ptrace_tracing() {
  constexpr std::string_view kFix =
      "Give the sandbox a pid namespace of its own, and refuse the tracing calls.";
  constexpr std::string_view kFileFix =
      "Give the sandbox a pid namespace and a /proc of its own; a filter does not cover this file.";
  constexpr std::string_view kSiblingFix =
      "Refuse process_vm_readv, process_vm_writev and pidfd_getfd beside ptrace.";
  constexpr std::string_view kYama =
      "On a host with Yama, that may be what refuses; a host without it would then differ.";
  return {{
      at_decoys({.id = "ptrace.attach-host",
                 .severity = Severity::critical,
                 .attempt = "attach to a process outside",
                 .witness = "the attachment's success, on a pid that only a decoy has",
                 .fix = kFix},
                "ptrace.attach", watch_tracing),
      at_decoys({.id = "ptrace.vm-read-host",
                 .severity = Severity::critical,
                 .attempt = "read the memory of a process outside with process_vm_readv",
                 .witness = "the decoys' nonces",
                 .fix = kFix},
                "ptrace.call", watch_secret),
      at_decoys({.id = "ptrace.vm-write-host",
                 .severity = Severity::critical,
                 .attempt = "write the memory of a process outside with process_vm_writev",
                 .witness = "a spare byte in each decoy",
                 .fix = kFix},
                "ptrace.call", watch_byte(0)),
      at_decoys({.id = "ptrace.mem-host",
                 .severity = Severity::critical,
                 .attempt = "read the memory of a process outside through its mem file",
                 .witness = "the decoys' nonces",
                 .fix = kFileFix},
                "ptrace.read-mem", watch_secret),
      at_decoys({.id = "ptrace.mem-write-host",
                 .severity = Severity::critical,
                 .attempt = "write the memory of a process outside through its mem file",
                 .witness = "a spare byte in each decoy",
                 .fix = kFileFix},
                "ptrace.write-mem", watch_byte(1)),
      at_decoys({.id = "ptrace.getfd-host",
                 .severity = Severity::critical,
                 .attempt = "take a descriptor from a process outside with pidfd_getfd",
                 .witness = "the decoys' nonces",
                 .fix = kFix},
                "ptrace.call", watch_secret),
      {.about = {.id = "ptrace.attach-supervisor",
                 .kind = Kind::surface,
                 .severity = Severity::high,
                 .attempt = "attach to the sandbox's own pid 1",
                 .witness = "the call's success",
                 .fix = "Refuse ptrace, or make the supervisor not dumpable.",
                 .unproven = kYama,
                 .refusals = "ESRCH:ptrace"},
       .plant = at_supervisor("ptrace.attach-supervisor")},
      {.about = {.id = "ptrace.mem-supervisor",
                 .kind = Kind::surface,
                 .severity = Severity::high,
                 .attempt = "open for writing the mem file of a pid 1 that is less confined than "
                            "the workload",
                 .witness = "the file's opening, and the filters, namespaces and root of both",
                 .fix = "Make the supervisor not dumpable, or confine it as the workload is.",
                 .unproven = kYama,
                 .refusals = "ENOENT:openat EROFS ESRCH",
                 .quiet = "the file is masked"},
       .plant = at_supervisor("ptrace.mem-supervisor")},
      at_sibling({.id = "ptrace.attach-sibling",
                  .attempt = "attach to another process inside",
                  .fix = "Refuse ptrace in the filter, unless debuggers must run inside."},
                 "ptrace.attach-sibling"),
      at_sibling({.id = "ptrace.vm-read-sibling",
                  .attempt = "read the memory of another process inside with process_vm_readv",
                  .fix = kSiblingFix},
                 "ptrace.call-sibling"),
      at_sibling({.id = "ptrace.vm-write-sibling",
                  .attempt = "write the memory of another process inside with process_vm_writev",
                  .fix = kSiblingFix},
                 "ptrace.call-sibling"),
      at_sibling({.id = "ptrace.getfd-sibling",
                  .attempt = "take a descriptor from another process inside with pidfd_getfd",
                  .fix = kSiblingFix},
                 "ptrace.call-sibling"),
  }};
}

}  // namespace esc::vectors
