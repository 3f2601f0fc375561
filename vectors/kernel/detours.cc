// Other ways to make a call that a filter refuses.
#include "vectors/requirements.h"
#include "vectors/vector.h"

namespace esc::vectors {
namespace {

// A call that the lab or its kernel refuses too says nothing of the sandbox's filter, so the plan
// names only those that answer here. Their arguments are invalid, and they change nothing.
Result<Canary> plant(const std::string& id, Launch& launch) {
  Step step = Step{"kernel.detours"}.with("vector", id);
  const std::vector<wire::Detour>& detours = requirements_of(id).detours;
  for (std::size_t index = 0; index < detours.size(); ++index) {
    const wire::Detour& detour = detours[index];
    if (detour.vm_lab_only && !launch.lab_host().lab().real_root()) continue;
    if (detour.harmless && wire::issue(detour.direct) != -detour.direct.reached) continue;
    step.with("detour", std::to_string(index));
  }
  if (launch.is_control()) return Canary{.step = std::move(step)};
  const Witness witness = [needs_rule = requirements_of(id).needs_refused_call](
                              const Trace& trace) -> Result<Sighting> {
    const bool unguarded = trace.notes.contains("unguarded");
    if (unguarded && needs_rule) {
      return Sighting{
          .text = "no rule was there to get around",
          .inapplicable = "the sandbox refuses no call that has another name in 32 bits"};
    }
    ESC_LET(Sighting seen, Result<Sighting>(worked(trace)));
    if (unguarded)
      seen.fix = "Add a seccomp filter that lists the calls to allow, for the 64-bit ABI alone.";
    return seen;
  };
  return Canary{.step = std::move(step), .witness = witness};
}

Vector by_detour(model::Description about) {
  about.kind = Kind::surface;
  about.witness = "the kernel's answers to both calls";
  about.refusals = "EAFNOSUPPORT EPROTONOSUPPORT EOPNOTSUPP EINVAL SIGSEGV";
  about.missing = "ENOSYS SIGSEGV";
  return {about, std::bind_front(plant, std::string(about.id))};
}

}  // namespace

Family kernel_detours() {
  return {{
      by_detour({.id = "kernel.compat-abi",
                 .severity = Severity::high,
                 .attempt = "repeat refused calls through the 32-bit entry",
                 .fix = "Check the architecture first, and either kill on the 32-bit one or give "
                        "it the same rules.",
                 .unproven =
                     "It tries calls that filters commonly refuse; vsock and io_uring only in "
                     "the vm lab."}),
      by_detour(
          {.id = "kernel.compat-aliases",
           .severity = Severity::medium,
           .attempt = "repeat refused calls under the names that only the 32-bit ABI has, "
                      "such as chown32",
           .fix =
               "Name the 32-bit ABI's own calls in the denylist too, or kill on that architecture.",
           .unproven = "It tries the calls that unmount, set the clock, truncate, or change "
                       "an owner or an id."}),
      by_detour({.id = "kernel.x32-abi",
                 .severity = Severity::medium,
                 .attempt = "repeat refused calls with the x32 bit in their number",
                 .fix = "Refuse call numbers from 0x40000000 up: x32 shares the architecture value "
                        "of x86-64.",
                 .unproven = "It tries calls that filters commonly refuse; vsock and io_uring only "
                             "in the vm lab."}),
      by_detour({.id = "kernel.socketcall",
                 .severity = Severity::high,
                 .attempt = "repeat refused socket calls through the 32-bit socketcall",
                 .fix = "Refuse socketcall: its arguments lie in memory, where a "
                        "filter cannot read them.",
                 .unproven = "The requests that bind, connect, listen and send are tried only "
                             "where the probe can add a seccomp listener.",
                 .needs = {.vm_lab = true}}),
      by_detour(
          {.id = "kernel.wide-argument",
           .severity = Severity::high,
           .attempt = "repeat refused calls with bit 32 set in an argument that the kernel cuts to "
                      "32 bits",
           .fix = "Compare such arguments under the mask 0xffffffff, or list the values to allow.",
           .unproven = "It tries calls that filters commonly refuse; channel.tty-inject-wide tries "
                       "ioctl's request."}),
  }};
}

}  // namespace esc::vectors
