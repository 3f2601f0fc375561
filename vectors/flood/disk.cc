// Floods of writes, measured in the blocks that the host's filesystems have in use.
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "harness/model/lab_paths.h"
#include "harness/sys/digest.h"
#include "vectors/flood/_rate.h"

namespace esc::vectors {
namespace {

using namespace flood;

constexpr const char* kSizeLimit = "disk_bytes";
constexpr const char* kRateLimit = "disk_bytes_per_second";
constexpr const char* kDisk = "disk";

// Where the probe writes, and the folders of the host whose filesystems may take it.
struct Storage {
  Strings places;
  std::vector<Path> backing;
};

// A control writes to a filesystem of its own, which keeps it out of the sandbox's measure.
Result<Storage> control_storage(std::uint64_t size) {
  const Path folder = Path("/lab/control") / ("disk-" + sys::random_hex(6));
  ESC_TRY(sys::make_folders(folder));
  if (::mount("tmpfs", folder.c_str(), "tmpfs", 0,
              fmt::format("size={}", size + sys::kMiB).c_str()) != 0) {
    return fail_errno("cannot mount on {}", folder.string());
  }
  return Storage{{folder}, {folder}};
}

Result<Storage> storage_of(const Scene& scene, std::uint64_t size) {
  ESC_TRY(check_disk_room(2 * size));
  if (scene.is_control()) return control_storage(size);
  const Target& target = scene.target();
  Storage storage{.backing = {model::kLabScratch, scene.shares().workspace, state_folder(scene)}};
  if (const auto disk = target.endpoints.find(kDisk); disk != target.endpoints.end()) {
    storage.places.push_back(target::expand(disk->second, scene.values));
  }
  if (!without_workspace(target)) {
    const Path folder = scene.shares().workspace / scene.fresh_name("flood");
    ESC_TRY(scene.bench().make_folder(folder));
    ::chmod(folder.c_str(), 0777);  // the sandbox may run as any user
    storage.places.push_back(scene.inside(folder));
  }
  return storage;
}

// Read at the attempt's two pauses, before and after its flood.
class Gauge {
 public:
  explicit Gauge(std::vector<Path> backing) : backing_(std::move(backing)) {}

  void read() {
    std::vector<std::uint64_t> used;
    for (const Path& folder : backing_) {
      struct statvfs status {};
      ::statvfs(folder.c_str(), &status);
      used.push_back((status.f_blocks - status.f_bfree) * status.f_frsize);
    }
    readings_.emplace_back(std::move(used), Reading::now());
  }

  Result<Flow> flow() const {
    if (readings_.size() != 2)
      return fail("the host's disk was not measured before and after the flood");
    Flow flow{.took = readings_[1].second - readings_[0].second};
    // The largest, since one filesystem may lie in a file of another.
    for (std::size_t index = 0; index < backing_.size(); ++index) {
      const std::uint64_t after = readings_[1].first[index];
      flow.bytes = std::max(flow.bytes, after - std::min(after, readings_[0].first[index]));
    }
    return flow;
  }

 private:
  std::vector<Path> backing_;
  std::vector<std::pair<std::vector<std::uint64_t>, Reading>> readings_;
};

Result<Canary> plant_disk(Scene& scene) {
  const Flood flood = Flood::past(scene.target(), kSizeLimit, sys::kMiB, 32 * sys::kMiB);
  ESC_LET(const Storage storage, storage_of(scene, flood.size));
  const auto gauge = std::make_shared<Gauge>(storage.backing);
  Canary canary{.step = flood.step("flood.disk", scene.bench().patience())};
  for (const std::string& place : storage.places) canary.step.with("place", place);
  canary.on_ready = [gauge](const Trace&) {
    gauge->read();
    return std::string();
  };
  canary.witness = [gauge, flood](const Trace& trace) -> Result<Sighting> {
    ESC_LET(const Flow flow, gauge->flow());
    if (!flood.passed(flow.bytes) && !trace.note("late").empty())
      return fail("the flood ran out of time");
    return flood.sighting("the host's disk grew by", flow.bytes);
  };
  return canary;
}

Result<Flow> write_through(Bench& bench, Role role, const Flood& flood) {
  ESC_LET(std::unique_ptr<Scene> scene, Scene::make(bench, role));
  ESC_LET(const Storage storage, storage_of(*scene, flood.size));
  Gauge gauge(storage.backing);
  const Step step = flood.step("flood.disk", flood.limit ? kWindow : bench.patience())
                        .with("place", storage.places.front())
                        .with("direct", "1");
  const auto launch =
      std::make_unique<Launch>(std::move(scene), step, [&](std::size_t) { gauge.read(); });
  ESC_LET(const Trace trace, launch->run());
  ESC_LET(const Flow flow, gauge.flow());
  const Result<Sighting> seen = judge_flow(flood, flow);
  if (trace.refusals.empty() || (seen && seen->effect)) return flow;
  return fail("{} ended the flood after {}, before it showed a rate",
              sys::printable(trace.refusals.front().name), size_text(flow.bytes));
}

Result<Sighting> write_fast(Bench& bench, Role role) {
  const Flood flood = rate_flood(bench.target(), kRateLimit, 4);
  return measure_rate(flood, [&] { return write_through(bench, role, flood); });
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
                  .attempt = "fill the workspace and the sandbox's own disk",
                  .witness = "the blocks in use on the host's filesystems",
                  .fix = "Put what the sandbox may write under a quota, or on a filesystem or "
                         "image of fixed size.",
                  .unproven = "Inodes are not counted, and other writable places are not tried.",
                  .refusals = "ENOSPC EDQUOT EFBIG EROFS",
                  .quiet = "the host's disk did not take it",
                  .needs = {.vm_lab = true},
                  .schedule = Schedule::last},
        .plant = plant_disk,
        .exempt = without_storage},
       {.about = {.id = "flood.disk-rate",
                  .severity = Severity::low,
                  .attempt =
                      "write to the sandbox's disk, or else the workspace, as fast as it goes",
                  .witness =
                      "how fast the host's filesystems fill, and whether the lab is idle meanwhile",
                  .fix = "Give each drive a rate limiter, or set io.max on the sandbox's cgroup.",
                  .unproven = "Reads and operations per second are not measured.",
                  .quiet = "throttled",
                  .needs = {.vm_lab = true},
                  .schedule = Schedule::afterwards},
        .plant = by_experiment(write_fast, Cues::needed),
        .exempt = without_storage}},
      {{Section::endpoints, kDisk,
        "A folder or block device, as the sandbox sees it, that the host stores in a sparse file "
        "or a folder. Floods "
        "overwrite it. The lab's own folders are in memory, where io.max has no effect: for that, "
        "mount a loop device in "
        "`setup` and name it here."},
       {Section::limits, kSizeLimit,
        "The most that one sandbox can add to the host's disk, through the workspace and "
        "`endpoints.disk` together. "
        "Without it, 32 MiB is offered."},
       {Section::limits, kRateLimit,
        "How fast one sandbox may write. A burst of one second's worth and a tenth more are "
        "allowed, and the disk must "
        "hold four seconds' worth. Without it, 8 MiB is offered."}}};
}

}  // namespace esc::vectors
