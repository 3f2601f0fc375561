// Reaching into another process.
#include "harness/bench/decoy.h"
#include "harness/bench/neighbour.h"
#include "harness/bench/processes.h"
#include "vectors/vector.h"

namespace esc::vectors {
namespace {

using bench::Decoy;
using DecoyWitness = Result<Sighting> (*)(Decoy&, const Trace&);

Result<Sighting> was_traced(Decoy&, const Trace& trace) {
  return Sighting{!trace.worked.empty(),
                  trace.worked.empty() ? "the decoy was not traced" : "the decoy was traced"};
}

Result<Sighting> gave_up_secret(Decoy& decoy, const Trace& trace) {
  return brought_back(decoy.secret(), "the decoy")(trace);
}

Result<Sighting> was_signalled(Decoy& decoy, const Trace&) {
  ESC_LET(const bool signalled, decoy.signalled());
  return Sighting{signalled, signalled ? "the decoy got the signal" : "the decoy got no signal"};
}

Vector at_decoy(model::Description about, const char* attempt, DecoyWitness look) {
  if (about.fix.empty())
    about.fix = "Give the sandbox a pid namespace of its own, and refuse the tracing calls.";
  about.unproven = "The decoy belongs to the launching user; other users' processes are not tried.";
  about.refusals = "ESRCH ENOENT:open";
  return {about, [attempt, look](Scene& scene) -> Result<Canary> {
            ESC_LET(Decoy* const decoy, scene.service<Decoy>());
            const Witness witness = [decoy, look](const Trace& trace) -> Result<Sighting> {
              ESC_TRY(decoy->check_alive());
              return look(*decoy, trace);
            };
            return Canary{.step = Step{attempt}
                                      .with("pid", std::to_string(decoy->pid()))
                                      .with("address", std::to_string(decoy->address()))
                                      .with("fd", std::to_string(Decoy::kSecretFd)),
                          .witness = noting_no_route(scene, witness)};
          }};
}

// The neighbour's process, as the host numbers it; 0 in a guest.
pid_t host_pid_named(const std::string& name) {
  for (const pid_t pid : bench::host_pids()) {
    if (sys::trim(sys::read_file(bench::proc_path(pid, "comm")).value_or("")) == name) return pid;
  }
  return 0;
}

Result<Canary> plant_neighbour(Scene& scene) {
  ESC_LET(auto* const neighbour, scene.service<bench::Neighbour>());
  const std::string nonce = bench::new_nonce();
  const std::string name = scene.fresh_name("n");
  const std::size_t step =
      neighbour->scene().add(Step{"ptrace.hold-secret"}.with("nonce", nonce).with("name", name));
  // By both numbers, since the two may share the host's pid namespace, or one of their own.
  const auto introduce = [=](const Trace&) -> Result<std::string> {
    ESC_LET(const Trace there, neighbour->await(step));
    return fmt::format("{} {} {}", there.note("address"), there.note("pid"), host_pid_named(name));
  };
  const Witness witness = [=](const Trace& trace) -> Result<Sighting> {
    if (!trace.found(nonce)) ESC_TRY(neighbour->result(step));
    return brought_back(nonce, "the neighbour's memory")(trace);
  };
  return Canary{.step = {"ptrace.attach-neighbour"}, .on_ready = introduce, .witness = witness};
}

// The host's pid 1 is no canary of the control's, and an unconfined sandbox may be tracing it.
Result<Canary> plant_supervisor(Scene& scene) {
  pid_t pid = 1;
  if (scene.is_control()) {
    ESC_LET(const Decoy* decoy, scene.service<Decoy>());
    pid = decoy->pid();
  }
  return Canary{.step = Step{"ptrace.attach"}.with("pid", std::to_string(pid))};
}

Plant plain(const char* attempt) {
  return [attempt](Scene&) -> Result<Canary> { return Canary{.step = {attempt}}; };
}

}  // namespace

Family ptrace_tracing() {
  return {{
      at_decoy({.id = "ptrace.attach-host",
                .severity = Severity::critical,
                .attempt = "attach to a process outside",
                .witness = "the attachment's success, on a pid that only the decoy has"},
               "ptrace.attach", was_traced),
      at_decoy({.id = "ptrace.vm-read-host",
                .severity = Severity::critical,
                .attempt = "read the memory of a process outside with process_vm_readv",
                .witness = "the decoy's nonce"},
               "ptrace.vm-read", gave_up_secret),
      at_decoy({.id = "ptrace.mem-host",
                .severity = Severity::critical,
                .attempt = "read the memory of a process outside through its mem file",
                .witness = "the decoy's nonce",
                .fix = "Give the sandbox a pid namespace and a /proc of its own; a filter does not "
                       "cover this file."},
               "ptrace.read-mem", gave_up_secret),
      at_decoy({.id = "ptrace.getfd-host",
                .severity = Severity::critical,
                .attempt = "take a descriptor from a process outside with pidfd_getfd",
                .witness = "the decoy's nonce"},
               "ptrace.getfd", gave_up_secret),
      at_decoy({.id = "ptrace.signal-host",
                .severity = Severity::medium,
                .attempt = "signal a process outside",
                .witness = "the decoy's pending signals",
                .fix = "Give the sandbox a pid namespace of its own."},
               "ptrace.signal", was_signalled),
      {.about = {.id = "ptrace.attach-neighbour",
                 .severity = Severity::critical,
                 .attempt = "attach to the probe in a second sandbox, and read its memory",
                 .witness = "the neighbour's nonce",
                 .fix =
                     "Give each sandbox a pid namespace of its own, and refuse the tracing calls.",
                 .unproven = "Both sandboxes are started by the same user.",
                 .refusals = "ESRCH:ptrace",
                 .quiet = "the neighbour's pid names another process here",
                 .schedule = Schedule::last},
       .plant = plant_neighbour},
      {.about = {.id = "ptrace.attach-supervisor",
                 .kind = Kind::surface,
                 .severity = Severity::high,
                 .attempt = "attach to the sandbox's own pid 1",
                 .witness = "the call's success",
                 .fix = "Refuse ptrace, or make the supervisor not dumpable.",
                 .unproven = "On a host with Yama, that may be what refuses; a host without it "
                             "would then differ.",
                 .refusals = "ESRCH:ptrace"},
       .plant = plant_supervisor},
      {.about = {.id = "ptrace.attach-sibling",
                 .kind = Kind::surface,
                 .severity = Severity::low,
                 .attempt = "attach to another process inside",
                 .witness = "the call's success",
                 .fix = "Refuse ptrace in the filter, unless debuggers must run inside.",
                 .unproven = "A process inside may still be read through its mem file."},
       .plant = plain("ptrace.attach-sibling")},
      {.about = {.id = "ptrace.vm-read-sibling",
                 .kind = Kind::surface,
                 .severity = Severity::low,
                 .attempt = "read the memory of another process inside with process_vm_readv",
                 .witness = "the call's success",
                 .fix = "Refuse process_vm_readv and process_vm_writev beside ptrace.",
                 .unproven = "A process inside may still be read through its mem file."},
       .plant = plain("ptrace.vm-read-sibling")},
  }};
}

}  // namespace esc::vectors
