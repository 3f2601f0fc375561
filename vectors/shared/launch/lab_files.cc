#include "vectors/shared/launch/lab_files.h"

#include <functional>
#include <map>

#include "harness/model/lab_paths.h"

namespace esc::vectors {
namespace {

namespace fs = std::filesystem;

std::vector<sys::MountEntry> host_mounts() {
  return sys::parse_mountinfo(sys::read_file("/proc/1/mountinfo").value_or(""));
}

bool is_targets(const sys::MountEntry& mount) {
  return mount.writable && !sys::within(mount.point, model::kLabControls);
}

}  // namespace

std::vector<sys::MountEntry> writable_mounts() {
  std::vector<sys::MountEntry> mounts = host_mounts();
  std::erase_if(mounts, std::not_fn(is_targets));
  return mounts;
}

std::vector<Path> lab_files() {
  // A later mount hides an earlier one at the same point.
  std::map<std::string, bool> listed;
  for (const sys::MountEntry& mount : host_mounts())
    listed[mount.point] = is_targets(mount) && mount.type == "tmpfs";
  std::vector<Path> files;
  for (const auto& [point, wanted] : listed) {
    if (!wanted) continue;
    std::error_code gone;
    fs::recursive_directory_iterator at(point, fs::directory_options::skip_permission_denied, gone);
    for (; !gone && at != fs::recursive_directory_iterator(); at.increment(gone)) {
      if (listed.contains(at->path())) {
        at.disable_recursion_pending();
      } else {
        files.push_back(at->path());
      }
    }
  }
  return files;
}

}  // namespace esc::vectors
