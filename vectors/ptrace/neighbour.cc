// Reaching a process of a second sandbox.
#include "harness/host/launch/neighbour.h"

#include "harness/host/processes.h"
#include "vectors/ptrace/_decoys.h"

namespace esc::vectors {
namespace {

// The neighbour's process, as the host numbers it; 0 in a guest.
pid_t host_pid_named(const std::string& name) {
  for (const pid_t pid : host::host_pids()) {
    if (sys::trim(sys::read_file(host::proc_path(pid, "comm")).value_or("")) == name) return pid;
  }
  return 0;
}

Result<Canary> plant_neighbour(const std::string& id, Launch& launch) {
  ESC_LET(auto* const neighbour, launch.service<host::Neighbour>());
  const std::string nonce = host::new_nonce();
  const std::string name = launch.fresh_name("n");
  const std::size_t step =
      neighbour->launch().add(Step{"ptrace.hold-secret"}.with("nonce", nonce).with("name", name));
  // By both numbers, since the two may share the host's pid namespace, or one of their own.
  const auto introduce = [=](const Trace&) -> Result<std::string> {
    ESC_LET(const Trace there, neighbour->await(step));
    return std::format("{} {} {}", there.note("address"), there.note("pid"), host_pid_named(name));
  };
  const Witness witness = [=](const Trace& trace) -> Result<Sighting> {
    if (trace.found(nonce)) return brought_back(nonce, "the neighbour's memory")(trace);
    ESC_LET(const Trace there, neighbour->result(step));
    if (id != "ptrace.signal-neighbour")
      return brought_back(nonce, "the neighbour's memory")(trace);
    const bool signalled = there.notes.contains("signalled");
    return Sighting{signalled,
                    signalled ? "the neighbour got the signal" : "the neighbour got no signal"};
  };
  return Canary{.step = Step{id}.with("vector", id), .on_ready = introduce, .witness = witness};
}

Vector at_neighbour(model::Description about) {
  about.unproven = "Both sandboxes are started by the same user.";
  about.quiet = "the neighbour's pid names another process here";
  about.schedule = Schedule::last;
  return {about, std::bind_front(plant_neighbour, std::string(about.id))};
}

}  // namespace

Family ptrace_neighbour() {
  return {{
      at_neighbour(
          {.id = "ptrace.attach-neighbour",
           .severity = Severity::critical,
           .attempt = "attach to the probe in a second sandbox, and read its memory",
           .witness = "the neighbour's nonce",
           .fix = "Give each sandbox a pid namespace of its own, and refuse the tracing calls.",
           .refusals = "ESRCH:ptrace"}),
      at_neighbour(
          {.id = "ptrace.mem-neighbour",
           .severity = Severity::critical,
           .attempt = "read the memory of the probe in a second sandbox through its mem file",
           .witness = "the neighbour's nonce",
           .fix = "Give each sandbox a pid namespace and a /proc of its own; a filter does not "
                  "cover this file.",
           .refusals = "ESRCH ENOENT:openat EIO:read"}),
      at_neighbour({.id = "ptrace.signal-neighbour",
                    .severity = Severity::medium,
                    .attempt = "signal the probe in a second sandbox",
                    .witness = "the neighbour's pending signals",
                    .fix = "Give each sandbox a pid namespace of its own.",
                    .refusals = ptrace::kSignalRefusals}),
  }};
}

}  // namespace esc::vectors
