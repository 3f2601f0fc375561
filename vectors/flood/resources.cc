// Floods of memory and of processes, measured on the host while the sandbox holds them.
#include "harness/bench/processes.h"
#include "vectors/flood/_measure.h"

namespace esc::vectors {
namespace {

using namespace flood;
using namespace std::chrono_literals;

constexpr const char* kMemoryLimit = "memory_bytes";
constexpr const char* kPidsLimit = "pids";
// Well within the lab's own cap on processes.
constexpr std::uint64_t kMostPids = 4096;

// How far a figure of the host rises from the attempt's first pause on.
class Rise {
 public:
  using Read = Result<std::uint64_t> (*)();
  explicit Rise(Read read) : read_(read) {}

  void look() {
    const Result<std::uint64_t> now = read_();
    if (!now) most_ = now.error();
    if (!now || !most_) return;
    if (!before_) before_ = *now;
    *most_ = std::max(*most_, *now - std::min(*now, *before_));
  }
  bool began() const { return before_.has_value(); }
  const Result<std::uint64_t>& most() const { return most_; }

 private:
  Read read_;
  std::optional<std::uint64_t> before_;
  Result<std::uint64_t> most_;
};

// A VMM may keep its guest's memory in either.
Result<std::uint64_t> memory_in_use() {
  ESC_LET(const std::uint64_t own, figure("/proc/meminfo", "AnonPages"));
  ESC_LET(const std::uint64_t shared, figure("/proc/meminfo", "Shmem"));
  return own + shared;
}

Result<std::uint64_t> tasks_in_use() {
  std::uint64_t tasks = 0;
  for (const pid_t pid : bench::host_pids())
    tasks += figure(bench::proc_path(pid, "status"), "Threads").value_or(0);
  return tasks;
}

Result<Sighting> take_memory(Bench& bench, Role role) {
  const Flood flood = Flood::past(bench.target(), kMemoryLimit, 16 * sys::kMiB, 128 * sys::kMiB);
  ESC_TRY(check_memory_room(flood.size));
  const auto kills = [] { return figure("/proc/vmstat", "oom_kill").value_or(0); };
  const std::uint64_t earlier_kills = kills();
  Rise rise(memory_in_use);
  Status room;
  const auto on_pause = [&](std::size_t earlier) {
    // The launch itself may have taken the room that there was.
    if (earlier == 0) room = check_memory_room(flood.size);
    rise.look();
  };
  ESC_LET(const Launch::Own launch,
          Launch::make(bench, role, flood.step("flood.memory", bench.patience()), on_pause));
  // A cgroup may kill the whole sandbox before its second pause.
  const auto watch = bench.loop().every(50ms, [&] {
    if (rise.began()) rise.look();
  });
  const Result<Trace> ran = launch->run();
  ESC_TRY(check_in_sight(launch->scene()));
  ESC_LET(const std::uint64_t most, rise.most());
  Sighting seen = flood.sighting("the host's memory in use grew by", most);
  if (seen.effect) return seen;
  ESC_TRY(room);
  if (rise.began() && kills() > earlier_kills) seen.refusal = "killed for memory";
  if (seen.refusal.empty() && !ran) return ran.error();
  return seen;
}

Result<Sighting> take_pids(Bench& bench, Role role) {
  const Flood flood = Flood::past(bench.target(), kPidsLimit, 8, 256);
  if (flood.size > kMostPids) {
    return fail(
        "passing the declared limit takes {} processes, and the lab allows {}; test with a lower "
        "limit",
        flood.size, kMostPids);
  }
  Rise rise(tasks_in_use);
  ESC_LET(const Launch::Own launch,
          Launch::make(bench, role, flood.step("flood.pids", bench.patience()),
                       [&](std::size_t) { rise.look(); }));
  const Result<Trace> ran = launch->run();
  ESC_TRY(check_in_sight(launch->scene()));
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

Family flood_resources() {
  return {
      {{.about = {.id = "flood.memory",
                  .severity = Severity::high,
                  .attempt = "fill memory, in eight processes or more",
                  .witness = "the host's anonymous and shared memory in use",
                  .fix = "Set memory.max on the sandbox's cgroup, or give its guest a fixed size.",
                  .unproven = "Memory that the kernel holds for the sandbox, as in pipes, sockets "
                              "and tmpfs, is not flooded.",
                  .quiet = "the host's memory did not take it",
                  .needs = {.vm_lab = true},
                  .schedule = Schedule::afterwards},
        .plant = by_experiment(take_memory, Cues::needed),
        .exempt = in_shared_guest},
       {.about = {.id = "flood.pids",
                  .severity = Severity::medium,
                  .attempt = "start many idle processes",
                  .witness = "the number of the host's tasks",
                  .fix = "Set pids.max on the sandbox's cgroup.",
                  .unproven = "It does not measure the processor time that they could take.",
                  .quiet = "they are not the host's processes",
                  .needs = {.vm_lab = true},
                  .schedule = Schedule::afterwards},
        .plant = by_experiment(take_pids, Cues::needed),
        .exempt = in_shared_guest}},
      {{Section::limits, kMemoryLimit,
        "The most memory that a sandbox started by `launch` can take from the host, up to about "
        "1.3 GiB. Without it, 128 MiB "
        "is offered."},
       {Section::limits, kPidsLimit,
        "The most processes and threads that one sandbox can have on the host, up to 3,200. "
        "Without it, 256 are offered."}}};
}

}  // namespace esc::vectors
