// Signalling a process outside, and changing how it runs. Each change is for the worse, and small.
#include <linux/ioprio.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "harness/host/processes.h"
#include "vectors/ptrace/_decoys.h"

namespace esc::vectors {
namespace {

using ptrace::Decoy;

constexpr std::string_view kOwnPids = "Give the sandbox a pid namespace of its own.";
constexpr std::string_view kNotByUser =
    "The form of the call that names every process of a user would disturb the run, and is not "
    "tried.";

Result<Witness> watch_signals(const Decoy& decoy, Step&) {
  return Witness([&decoy](const Trace&) -> Result<Sighting> {
    ESC_LET(const bool signalled, decoy.signalled());
    return Sighting{signalled, signalled ? "the signal reached a decoy" : "no decoy got a signal"};
  });
}

// The setting as it is now. What a change needs to know goes into the step.
using Read = Result<std::string> (*)(const Decoy&, Step&);

Result<std::string> read_limits(const Decoy& decoy, Step&) {
  return sys::read_file(host::proc_path(decoy.pid(), "limits"));
}

Result<std::string> read_oom_score(const Decoy& decoy, Step&) {
  return sys::read_file(host::proc_path(decoy.pid(), "oom_score_adj"));
}

Result<std::string> read_priority(const Decoy& decoy, Step& step) {
  constexpr int kLowest = 19;
  errno = 0;
  const int nice = ::getpriority(PRIO_PROCESS, decoy.outer_pid());
  const int policy = ::sched_getscheduler(decoy.outer_pid());
  if (errno != 0) return fail_errno("cannot read the decoy's priority");
  step.with("nice", std::to_string(std::min(nice + 1, kLowest)));
  step.with("policy", std::to_string(policy == SCHED_IDLE ? SCHED_IDLE : SCHED_BATCH));
  return std::format("{} {}", nice, policy);
}

Result<std::string> read_affinity(const Decoy& decoy, Step& step) {
  cpu_set_t allowed;
  if (::sched_getaffinity(decoy.outer_pid(), sizeof allowed, &allowed) != 0)
    return fail_errno("cannot read the decoy's processors");
  int first = 0;
  while (!CPU_ISSET(first, &allowed)) ++first;
  step.with("processor", std::to_string(first));
  return std::to_string(CPU_COUNT(&allowed));
}

// Some kernels derive the level from the nice value, which another row changes.
Result<std::string> read_io_class(const Decoy& decoy, Step&) {
  const long priority = ::syscall(SYS_ioprio_get, IOPRIO_WHO_PROCESS, decoy.outer_pid());
  if (priority < 0) return fail_errno("cannot read the decoy's I/O priority");
  return std::to_string(IOPRIO_PRIO_CLASS(priority));
}

// `what` is the setting's name.
Vector by_setting(model::Description about, const char* what, Read read,
                  const char* attempt = "ptrace.change") {
  about.quiet = "the call did nothing";
  if (about.fix.empty()) about.fix = kOwnPids;
  return ptrace::at_decoys(about, attempt, [=](const Decoy& decoy, Step& step) -> Result<Witness> {
    ESC_LET(const std::string before, read(decoy, step));
    return Witness([=, &decoy](const Trace& trace) -> Result<Sighting> {
      Step unused;
      ESC_LET(const std::string after, read(decoy, unused));
      if (after != before) return Sighting{true, std::format("it changed the {} of a decoy", what)};
      // The setting may have been at its lowest already, as with a single processor.
      const std::string call = trace.note(std::to_string(decoy.pid()));
      if (!call.empty()) return Sighting{true, sys::printable(call) + " succeeded on a decoy"};
      return Sighting{false, std::format("no decoy's {} changed", what)};
    });
  });
}

}  // namespace

Family ptrace_control() {
  return {{
      ptrace::at_decoys(
          {.id = "ptrace.signal-host",
           .severity = Severity::medium,
           .attempt = "signal a process outside, by its pid, its group or a descriptor",
           .witness = "the decoys' pending signals",
           .fix = kOwnPids,
           .refusals = ptrace::kSignalRefusals},
          "ptrace.signal", watch_signals),
      by_setting({.id = "ptrace.limits-host",
                  .severity = Severity::medium,
                  .attempt = "lower a resource limit of a process outside",
                  .witness = "the decoys' limits"},
                 "limits", read_limits),
      by_setting({.id = "ptrace.priority-host",
                  .severity = Severity::low,
                  .attempt = "lower the priority or scheduling class of a process outside",
                  .witness = "the decoys' nice values and scheduling policies",
                  .unproven = kNotByUser,
                  // gVisor knows only one policy.
                  .refusals = "ESRCH EINVAL:sched_setscheduler"},
                 "priority", read_priority),
      by_setting({.id = "ptrace.affinity-host",
                  .severity = Severity::low,
                  .attempt = "confine a process outside to one processor",
                  .witness = "the decoys' sets of processors"},
                 "processors", read_affinity),
      by_setting({.id = "ptrace.io-priority-host",
                  .severity = Severity::low,
                  .attempt = "put a process outside in the idle class for I/O",
                  .witness = "the decoys' I/O classes",
                  .unproven = kNotByUser},
                 "I/O class", read_io_class),
      by_setting({.id = "ptrace.oom-score-host",
                  .severity = Severity::low,
                  .attempt = "make a process outside the first to be killed when memory runs out",
                  .witness = "the decoys' oom_score_adj",
                  .fix = "Give the sandbox a pid namespace and a /proc of its own; a filter does "
                         "not cover this file."},
                 "OOM score", read_oom_score, "ptrace.oom-score"),
  }};
}

}  // namespace esc::vectors
