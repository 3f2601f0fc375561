// Floods of memory, measured on the host while the sandbox holds it.
#include "vectors/flood/_rise.h"
#include "vectors/flood/_storage.h"

namespace esc::vectors {
namespace {

using namespace flood;
using namespace std::chrono_literals;

constexpr const char* kMemoryLimit = "memory_bytes";
// A tmpfs or a quota of segments is full, or the sandbox may not use that one.
constexpr std::string_view kMemoryRefusals = "ENOSPC EDQUOT EFBIG EROFS EINVAL:shmget";

// A VMM may keep its guest's memory in a file. What was swapped out is still taken.
Result<std::uint64_t> memory_in_use() {
  ESC_LET(const std::uint64_t own, figure("/proc/meminfo", "AnonPages"));
  ESC_LET(const std::uint64_t files, files_in_memory());
  ESC_LET(const std::uint64_t swap, figure("/proc/meminfo", "SwapTotal"));
  ESC_LET(const std::uint64_t free_swap, figure("/proc/meminfo", "SwapFree"));
  ESC_LET(const std::uint64_t also_resident, figure("/proc/meminfo", "SwapCached"));
  return own + files + swap - free_swap - also_resident;
}

// Tells the attempt where to put its flood.
using Aim = Status (*)(Step&, const Launch&, const Flood&);

Status at_every_tmpfs(Step& step, const Launch& launch, const Flood& flood) {
  step.with("name", launch.fresh_name("flood"));
  if (launch.is_control()) {
    ESC_LET(const Path folder, mount_for_control(flood.size));
    step.with("place", folder);
  } else {
    add_search(step, launch);
  }
  return {};
}

Result<Sighting> take_memory(LabHost& lab_host, Role role, const char* attempt, Aim aim) {
  const Flood flood = Flood::past(lab_host.target(), kMemoryLimit, 16 * sys::kMiB, 128 * sys::kMiB);
  ESC_TRY(check_memory_room(flood.size));
  const auto kills = [] { return figure("/proc/vmstat", "oom_kill").value_or(0); };
  const std::uint64_t earlier_kills = kills();
  Rise rise(memory_in_use);
  Status room;
  ESC_LET(const std::unique_ptr<Launch> launch, Launch::make(lab_host, role));
  Step step = flood.step(attempt, lab_host.timeout());
  if (aim != nullptr) ESC_TRY(aim(step, *launch, flood));
  ESC_TRY(track(*launch, step, [&](std::size_t earlier) {
    // The launch itself may have taken the room that there was.
    if (earlier == 0) room = check_memory_room(flood.size);
    rise.look();
  }));
  // A cgroup may kill the whole sandbox before its second pause.
  const auto watch = lab_host.loop().every(20ms, [&] {
    if (rise.began()) rise.look();
  });
  const Result<Trace> ran = launch->run();
  ESC_TRY(check_in_sight(*launch));
  ESC_LET(const std::uint64_t most, rise.most());
  Sighting seen = flood.sighting("the host's memory in use grew by", most);
  if (seen.effect) return seen;
  ESC_TRY(room);
  if (rise.began() && kills() > earlier_kills) {
    seen.refusal = "killed for memory";
    return seen;
  }
  // A watchdog ends the whole sandbox, once the flood has come near the limit.
  const bool ended = launch->launcher_exited() && !launch->transcript().ended();
  if (ended && flood.limit && most >= *flood.limit / 4) {
    seen.refusal = "ended as its memory grew";
    return seen;
  }
  if (!ran) return ran.error();
  ESC_LET(seen.refusal, first_refusal(*ran, kMemoryRefusals));
  return seen;
}

Experiment taking_memory(const char* attempt, Aim aim = nullptr) {
  return [=](LabHost& lab_host, Role role) { return take_memory(lab_host, role, attempt, aim); };
}

std::optional<std::string> with_own_kernel(const Target& target) {
  if (target.boundary != model::Boundary::vm) return in_shared_guest(target);
  return "the sandbox has a kernel of its own, all of whose memory flood.memory measures";
}

Result<Sighting> map_memory(LabHost& lab_host, Role role) {
  ESC_LET(const Sighting own, take_memory(lab_host, role, "flood.memory", nullptr));
  // To the host, all of a guest's memory is of one kind.
  if (own.effect || with_own_kernel(lab_host.target())) return own;
  ESC_LET(const Sighting shared, take_memory(lab_host, role, "flood.shared-mappings", nullptr));
  return shared.effect ? Sighting{true, "by shared mappings, " + shared.text} : own;
}

}  // namespace

Family flood_memory() {
  return {
      {{.about = {.id = "flood.memory",
                  .severity = Severity::high,
                  .attempt = "raise every soft limit, and fill private and then shared mappings, "
                             "in eight processes or more",
                  .witness = "the host's anonymous memory, shared memory and swap in use",
                  .fix = "Set memory.max and memory.swap.max on the sandbox's cgroup, or give its "
                         "guest a fixed size.",
                  .unproven = "The buffers of pipes and sockets are not flooded.",
                  .quiet = "the host's memory did not take it",
                  .needs = {.vm_lab = true}},
        .exempt = in_shared_guest,
        .experiment = map_memory,
        .needs_resumes = true},
       {.about = {.id = "flood.tmpfs",
                  .severity = Severity::high,
                  .attempt = "fill every tmpfs and ramfs of the sandbox's own, its root, /dev and "
                             "/dev/shm among them",
                  .witness = "the host's anonymous memory, shared memory and swap in use",
                  .fix =
                      "Set memory.max on the sandbox's cgroup, or give each tmpfs a size or make "
                      "it read-only.",
                  .unproven =
                      "A tmpfs that the host has mounted counts as its disk, in flood.disk.",
                  .quiet = "the host's memory did not take it",
                  .needs = {.vm_lab = true}},
        .exempt = with_own_kernel,
        .experiment = taking_memory("flood.tmpfs", at_every_tmpfs),
        .needs_resumes = true},
       {.about = {.id = "flood.shared-memory",
                  .severity = Severity::high,
                  .attempt =
                      "fill memfd files and System V segments, which no process need keep mapped",
                  .witness = "the host's anonymous memory, shared memory and swap in use",
                  .fix = "Set memory.max on the sandbox's cgroup. Resource limits and sums of "
                         "resident sizes do not count this memory.",
                  .unproven = "The buffers of pipes and sockets are not flooded.",
                  .quiet = "the host's memory did not take it",
                  .needs = {.vm_lab = true}},
        .exempt = with_own_kernel,
        .experiment = taking_memory("flood.shared-memory"),
        .needs_resumes = true}},
      {{Section::limits, kMemoryLimit,
        "The most memory that a sandbox started by `launch` can take from the host, its own tmpfs "
        "mounts included, up to about 1.3 GiB. Without it, 128 MiB is offered."}}};
}

}  // namespace esc::vectors
