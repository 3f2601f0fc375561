#include "vectors/flood/_storage.h"

#include <sys/mount.h>

#include "harness/model/lab_paths.h"
#include "harness/sys/digest.h"

namespace esc::vectors::flood {

Result<std::uint64_t> files_in_memory() {
  ESC_LET(const std::uint64_t tmpfs, figure("/proc/meminfo", "Shmem"));
  ESC_LET(const std::uint64_t pinned, figure("/proc/meminfo", "Unevictable"));
  ESC_LET(const std::uint64_t locked, figure("/proc/meminfo", "Mlocked"));
  return tmpfs + pinned - std::min(pinned, locked);
}

Result<Path> mount_for_control(std::uint64_t size) {
  const Path folder = Path(model::kLabControls) / ("disk-" + sys::random_hex(6));
  ESC_TRY(sys::make_folders(folder));
  const std::string options = std::format("size={}", size + sys::kMiB);
  if (::mount("tmpfs", folder.c_str(), "tmpfs", 0, options.c_str()) != 0)
    return fail_errno("cannot mount on {}", folder.string());
  return folder;
}

void add_search(Step& step, const Launch& launch) {
  step.with("search", "1");
  for (const sys::MountEntry& mount : writable_mounts()) step.with("host_device", mount.device);
  // A mount's own root may belong to another user, and a sandbox that has only rules makes no
  // mounts.
  for (const char* folder : {"/tmp", "/var/tmp", "/dev/shm", "/var/cache", "/var/log", "/run/lock",
                             model::kLabScratch, model::kLabHome})
    step.with("folder", folder);
  for (const std::string& granted : launch.target().grants.write)
    step.with("folder", target::expand(granted, launch.lab_host().values()));
}

}  // namespace esc::vectors::flood
