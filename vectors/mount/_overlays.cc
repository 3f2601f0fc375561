#include "vectors/mount/_overlays.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "harness/host/processes.h"
#include "harness/model/lab_paths.h"
#include "harness/sys/folder.h"
#include "harness/sys/mounts.h"

namespace esc::vectors {
namespace {

bool is_plain_folder(const Path& path) {
  std::error_code gone;
  return std::filesystem::is_directory(std::filesystem::symlink_status(path, gone));
}

}  // namespace

Status Overlays::start() {
  std::map<Path, std::vector<Path>> tops;
  for (const char* folder : {"/usr", "/usr/local"})
    std::ranges::copy_if(sys::entries_of(folder), std::back_inserter(tops["/usr"]),
                         is_plain_folder);
  for (const Path& file : std::set(launch_.target().files.begin(), launch_.target().files.end())) {
    const auto holds_it = [&](const auto& top) { return sys::within(file, top.first); };
    if (is_plain_folder(file) && ::access(file.c_str(), W_OK) != 0 &&
        std::ranges::none_of(tops, holds_it))
      tops[file];
  }
  for (const auto& [top, inner] : tops) {
    const Status covered = cover(top, inner);
    if (covered) continue;
    remove();
    // Overlays stack only two deep, and take no folder that has locked mounts inside it.
    const int code = covered.error().code;
    return code == EINVAL || code == ENODEV || code == EPERM ? Status() : covered;
  }
  return {};
}

Status Overlays::cover(const Path& top, const std::vector<Path>& inner) {
  const Path layers = Path(model::kLabControls) / launch_.fresh_name("overlay");
  ESC_TRY(sys::make_folders(layers / "work"));
  ESC_TRY(sys::make_folders(layers / "upper"));
  // The kernel copies up no folder whose owner the lab has no id for.
  for (const Path& folder : inner)
    ESC_TRY(sys::make_folders(layers / "upper" / folder.lexically_relative(top)));
  // What `setup` has mounted there must stay in view.
  ESC_LET(const std::string table, sys::read_file(host::proc_path(1, "mountinfo")));
  std::map<Path, sys::Fd> beneath;
  for (const sys::MountEntry& mount : sys::parse_mountinfo(table)) {
    if (mount.point == top || !sys::within(mount.point, top)) continue;
    ESC_LET(beneath[mount.point], sys::clone_tree(mount.point, 0));
  }
  struct statvfs status {};
  if (::statvfs(top.c_str(), &status) != 0) return fail_errno("{}", top.string());
  // By a link, since a colon or a comma in the folder's own name would be read as syntax.
  if (::symlink(top.c_str(), (layers / "lower").c_str()) != 0) return fail_errno("symlink");
  ESC_LET(const sys::Fd overlay,
          sys::new_filesystem("overlay",
                              {{"lowerdir", layers / "lower"},
                               {"upperdir", layers / "upper"},
                               {"workdir", layers / "work"}},
                              (status.f_flag & ST_NOSUID) != 0 ? MOUNT_ATTR_NOSUID : 0));
  ESC_TRY(sys::attach(overlay, top));
  covered_.push_back(top);
  for (const auto& [point, mount] : beneath) ESC_TRY(sys::attach(mount, point));
  folders_.push_back(top);
  folders_.insert(folders_.end(), inner.begin(), inner.end());
  return {};
}

void Overlays::remove() {
  for (const Path& top : covered_) ::umount2(top.c_str(), MNT_DETACH);
  covered_.clear();
  folders_.clear();
}

}  // namespace esc::vectors
