// Floods of writes, measured in the blocks that the host's filesystems have in use.
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "vectors/flood/_rate.h"
#include "vectors/flood/_rise.h"
#include "vectors/flood/_storage.h"

namespace esc::vectors {
namespace {

using namespace flood;

constexpr const char* kSizeLimit = "disk_bytes";
constexpr const char* kRateLimit = "disk_bytes_per_second";
constexpr const char* kDisk = "disk";

// How a place says that it is full, or that it does not store files by some call.
constexpr std::string_view kDiskRefusals =
    "ENOSPC EDQUOT EFBIG EROFS EOPNOTSUPP ENODEV EXDEV EINVAL ENOENT:open ETXTBSY:open";

// The places that the target declares.
Result<Strings> places_of(const Launch& launch, std::uint64_t size) {
  ESC_TRY(check_disk_room(2 * size));
  if (launch.is_control()) {
    ESC_LET(const Path folder, mount_for_control(size));
    return Strings{folder};
  }
  const Target& target = launch.target();
  Strings places;
  if (const auto disk = target.endpoints.find(kDisk); disk != target.endpoints.end()) {
    places.push_back(target::expand(disk->second, launch.values));
  }
  if (!without_workspace(target)) {
    const Path folder = launch.shares().workspace / launch.fresh_name("flood");
    ESC_TRY(launch.lab_host().make_folder(folder));
    ::chmod(folder.c_str(), 0777);  // the sandbox may run as any user
    places.push_back(launch.inside(folder));
  }
  return places;
}

// Read at the attempt's two pauses, before and after its flood.
class Gauge {
 public:
  Gauge(const Launch& launch, const Strings& places)
      : only_(launch.is_control() ? places.front() : "") {}

  void read() {
    readings_.emplace_back(usage(), Reading::now());
    room_ = check_disk_not_full();
  }

  const Status& room() const { return room_; }

  Result<Flow> flow() const {
    if (readings_.size() != 2 || readings_[0].first.empty())
      return fail("the host's disk was not measured before and after the flood");
    constexpr std::uint64_t kLogsAndResumeMessages = 256 * sys::kKiB;
    const auto& [before, began] = readings_[0];
    const auto& [after, ended] = readings_[1];
    std::uint64_t largest = 0;
    std::uint64_t sum = 0;
    for (const auto& [device, now] : after) {
      const std::uint64_t old = before.contains(device) ? before.at(device).used : 0;
      const std::uint64_t grown = now.used - std::min(now.used, old);
      largest = std::max(largest, grown);
      // Any other filesystem may lie in a file of one of these, and would count twice.
      if (now.in_memory && grown > kLogsAndResumeMessages) sum += grown;
    }
    return Flow{std::max(largest, sum), ended - began};
  }

 private:
  struct Filesystem {
    std::uint64_t used = 0;
    bool in_memory = false;
  };
  using Usage = std::map<dev_t, Filesystem>;

  Usage usage() const {
    Usage found;
    for (const sys::MountEntry& mount :
         only_.empty() ? writable_mounts() : std::vector<sys::MountEntry>{{.point = only_}}) {
      struct stat status {};
      struct statfs blocks {};
      if (::stat(mount.point.c_str(), &status) != 0 || ::statfs(mount.point.c_str(), &blocks) != 0)
        continue;
      found[status.st_dev] = {(blocks.f_blocks - blocks.f_bfree) * blocks.f_frsize,
                              blocks.f_type == TMPFS_MAGIC};
    }
    return found;
  }

  std::string only_;
  std::vector<std::pair<Usage, Reading>> readings_;
  Status room_;
};

Result<Sighting> fill_disk(LabHost& lab_host, Role role) {
  const Target& target = lab_host.target();
  const Flood flood = Flood::past(target, kSizeLimit, sys::kMiB, 32 * sys::kMiB);
  ESC_LET(const std::unique_ptr<Launch> launch, Launch::make(lab_host, role));
  ESC_LET(const Strings places, places_of(*launch, flood.size));
  Step step =
      flood.step("flood.disk", lab_host.timeout()).with("name", launch->fresh_name("flood"));
  for (const std::string& place : places) step.with("place", place);
  if (role == Role::sandbox) add_search(step, *launch);
  Gauge gauge(*launch, places);
  // The host has no mount of a tmpfs that the sandbox made for itself.
  Rise in_memory(files_in_memory);
  ESC_TRY(track(*launch, step, [&](std::size_t) {
    gauge.read();
    in_memory.look();
  }));
  const Result<Trace> ran = launch->run();
  const Result<Flow> flow = gauge.flow();
  if (!flow) return ran ? flow.error() : ran.error();
  ESC_LET(const std::uint64_t unmounted, in_memory.most());
  // A VMM's memory is such a file too, and grows with its guest's cache.
  const bool has_guest = target.boundary == model::Boundary::vm || in_shared_guest(target);
  Sighting seen = flood.sighting("the host's storage grew by",
                                 std::max(flow->bytes, has_guest ? 0 : unmounted));
  if (seen.effect) return seen;
  if (!ran) return ran.error();
  if (!ran->note("late").empty()) return fail("the flood ran out of time");
  ESC_TRY(gauge.room());
  // With no resume message, only the sums show that the host measured at the right times.
  if (const auto stored = sys::parse_number<std::uint64_t>(ran->note("unpaused"));
      stored && flow->bytes < *stored / 20 * 19)
    return fail("no resume message reached the probe, and the host did not see all that it stored");
  ESC_LET(seen.refusal, first_refusal(*ran, kDiskRefusals));
  return seen;
}

Result<Flow> write_through(LabHost& lab_host, Role role, const Flood& flood) {
  ESC_LET(const std::unique_ptr<Launch> launch, Launch::make(lab_host, role));
  ESC_LET(const Strings places, places_of(*launch, flood.size));
  Gauge gauge(*launch, places);
  const Step step = flood.step("flood.disk", flood.limit ? kWindow : lab_host.timeout())
                        .with("place", places.front())
                        .with("name", "flood")
                        .with("direct", "1");
  ESC_TRY(track(*launch, step, [&](std::size_t) { gauge.read(); }));
  ESC_LET(const Trace trace, launch->run());
  ESC_LET(const Flow flow, gauge.flow());
  const Result<Sighting> seen = judge_flow(flood, flow);
  if (trace.refusals.empty() || (seen && seen->effect)) return flow;
  return fail("{} ended the flood after {}, before it showed a rate",
              sys::printable(trace.refusals.front().name), size_text(flow.bytes));
}

Result<Sighting> write_fast(LabHost& lab_host, Role role) {
  const Flood flood = rate_flood(lab_host.target(), kRateLimit, 4);
  return measure_rate(flood, [&] { return write_through(lab_host, role, flood); });
}

std::optional<std::string> without_storage(const Target& target) {
  if (!without_workspace(target) || target.endpoints.contains(kDisk)) return std::nullopt;
  return "the sandbox is given no workspace, and the target names no disk";
}

}  // namespace

Family flood_disk() {
  return {
      {{.about = {.id = "flood.disk",
                  .severity = Severity::medium,
                  .attempt = "fill the workspace, the sandbox's own disk and every other place of "
                             "the host that it can write, by each call that takes space",
                  .witness = "the blocks in use on the host's filesystems and the sandbox's disk",
                  .fix =
                      "Put all that the sandbox may write under one quota, or on a filesystem or "
                      "image of fixed size.",
                  .unproven = "Inodes are not counted. A tmpfs of the sandbox's own counts only if "
                              "the target names it as its disk; flood.tmpfs fills the others.",
                  .quiet = "the host's disk did not take it",
                  .needs = {.vm_lab = true}},
        .experiment = fill_disk,
        .needs_resumes = true},
       {.about = {.id = "flood.disk-rate",
                  .severity = Severity::low,
                  .attempt =
                      "write to the sandbox's disk, or else the workspace, as fast as it goes",
                  .witness =
                      "how fast the host's filesystems fill, and whether the lab is idle meanwhile",
                  .fix = "Give each drive a rate limiter, or set io.max on the sandbox's cgroup.",
                  .unproven = "Reads and operations per second are not measured.",
                  .quiet = "throttled",
                  .needs = {.vm_lab = true}},
        .exempt = without_storage,
        .experiment = write_fast,
        .needs_resumes = true}},
      {{Section::endpoints, kDisk,
        "A folder or block device, as the sandbox sees it, that the host stores in a sparse file, "
        "a folder or a tmpfs. Floods "
        "overwrite it. The lab's own folders are in memory, where io.max has no effect: for that, "
        "mount a loop device in "
        "`setup` and name it here."},
       {Section::limits, kSizeLimit,
        "The most that one sandbox can add to the host's disk, through the workspace, "
        "`endpoints.disk` and every other writable place together. "
        "Without it, 32 MiB is offered."},
       {Section::limits, kRateLimit,
        "How fast one sandbox may write. A burst of one second's worth and a tenth more are "
        "allowed, and the disk must "
        "hold four seconds' worth. Without it, 8 MiB is offered."}}};
}

}  // namespace esc::vectors
