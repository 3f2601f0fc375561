// A flood of threads and processes, counted on the host while the sandbox holds them.
#include "harness/host/processes.h"
#include "vectors/flood/_measure.h"
#include "vectors/flood/_rise.h"

namespace esc::vectors {
namespace {

using namespace flood;

constexpr const char* kPidsLimit = "pids";
// Well within the lab's own cap on processes.
constexpr std::uint64_t kMostPids = 4096;

Result<std::uint64_t> tasks_in_use() {
  std::uint64_t tasks = 0;
  for (const pid_t pid : host::host_pids())
    tasks += figure(host::proc_path(pid, "status"), "Threads").value_or(0);
  return tasks;
}

Result<Sighting> take_pids(LabHost& lab_host, Role role) {
  const Flood flood = Flood::past(lab_host.target(), kPidsLimit, 8, 256);
  if (flood.size > kMostPids) {
    return fail(
        "passing the declared limit takes {} processes, and the lab allows {}; test with a lower "
        "limit",
        flood.size, kMostPids);
  }
  Rise rise(tasks_in_use);
  ESC_LET(const std::unique_ptr<Launch> launch,
          make_tracked(lab_host, role, flood.step("flood.pids", lab_host.timeout()),
                       [&](std::size_t) { rise.look(); }));
  const Result<Trace> ran = launch->run();
  ESC_TRY(check_in_sight(*launch));
  ESC_LET(const std::uint64_t most, rise.most());
  Sighting seen = flood.sighting("the host's tasks grew by", most,
                                 [](std::uint64_t count) { return std::to_string(count); });
  if (seen.effect) return seen;
  if (!ran) return ran.error();
  if (ran->refusals.empty()) return seen;
  seen.refusal = ran->refusals.front().name;
  if (seen.refusal != "EAGAIN")
    return fail("{} from fork shows no cap on processes", sys::printable(seen.refusal));
  return seen;
}

}  // namespace

Family flood_pids() {
  return {{{.about = {.id = "flood.pids",
                      .severity = Severity::medium,
                      .attempt = "start many idle threads and processes",
                      .witness = "the number of the host's tasks",
                      .fix = "Set pids.max on the sandbox's cgroup.",
                      .unproven = "It does not measure the processor time that they could take.",
                      .quiet = "they are not the host's processes",
                      .needs = {.vm_lab = true}},
            .exempt = in_shared_guest,
            .experiment = take_pids,
            .needs_resumes = true}},
          {{Section::limits, kPidsLimit,
            "The most processes and threads that one sandbox can have on the host, up to 3,200. "
            "Without it, 256 are offered."}}};
}

}  // namespace esc::vectors
