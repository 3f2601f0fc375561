#include "probe/device_nodes.h"

#include <dirent.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include <map>
#include <memory>

namespace esc::probe {
namespace {

constexpr int kDepth = 3;
constexpr int kDepthInDev = 4;  // /dev/bus/usb/001/002
constexpr std::size_t kMostFolders = 4000;

class Search {
 public:
  explicit Search(Attempt& attempt) : attempt_(attempt) {}

  std::vector<DeviceNode> run(const std::vector<std::string>& folders) {
    std::vector<std::string> tops = mount_points();
    has_mount_table_ = !tops.empty();
    tops.insert(tops.end(), folders.begin(), folders.end());
    tops.emplace_back("/");
    look("/dev", kDepthInDev);
    for (const std::string& top : tops) look(top, kDepth);
    if (depths_.size() > kMostFolders) attempt_.fault("too many folders could hold a device node");
    std::vector<DeviceNode> nodes;
    nodes.reserve(nodes_.size());
    for (const auto& [path, node] : nodes_) nodes.push_back(node);
    return nodes;
  }

 private:
  static std::vector<std::string> mount_points() {
    std::vector<std::string> points;
    FILE* const table = ::setmntent("/proc/self/mounts", "r");
    if (table == nullptr) return points;
    while (const mntent* const mount = ::getmntent(table)) {
      if (::hasmntopt(mount, "nodev") == nullptr) points.emplace_back(mount->mnt_dir);
    }
    ::endmntent(table);
    return points;
  }

  void look(const std::string& path, int depth) {
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0) {
      attempt_.require(errno == ENOENT || errno == EACCES || errno == ENOTDIR || errno == ESRCH,
                       "examine a possible device node");
      return;
    }
    const bool is_node = S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode);
    if (!is_node && (!S_ISDIR(status.st_mode) || depth == 0)) return;
    struct statfs mount {};
    const bool known = ::statfs(path.c_str(), &mount) == 0;
    const bool nodev = known && (mount.f_flags & ST_NODEV) != 0;
    if (is_node) {
      if (!nodev) nodes_[path] = {path, S_ISBLK(status.st_mode), status.st_rdev};
      return;
    }
    // Whatever else a sandbox sees may be the machine's own content, which is never walked.
    const bool in_memory = mount.f_type == TMPFS_MAGIC || mount.f_type == RAMFS_MAGIC ||
                           mount.f_type == DEVPTS_SUPER_MAGIC;
    if ((in_memory && !(nodev && has_mount_table_)) || (path + "/").starts_with("/dev/"))
      list(path, depth);
  }

  void list(const std::string& folder, int depth) {
    int& deepest = depths_[folder];
    if (deepest >= depth || depths_.size() > kMostFolders) return;
    deepest = depth;
    const std::unique_ptr<DIR, int (*)(DIR*)> entries(::opendir(folder.c_str()), ::closedir);
    if (!entries) {
      attempt_.require(errno == ENOENT || errno == EACCES, "list a folder");
      return;
    }
    const std::string stem = folder.ends_with('/') ? folder : folder + "/";
    while (const dirent* const entry = ::readdir(entries.get())) {
      const std::string name = entry->d_name;
      // A node that is bound over a file is listed as that file, but is in the mount table.
      const bool plain = entry->d_type == DT_LNK || (entry->d_type == DT_REG && has_mount_table_);
      if (plain || name == "." || name == "..") continue;
      look(stem + name, depth - 1);
    }
  }

  Attempt& attempt_;
  bool has_mount_table_ = false;
  std::map<std::string, int> depths_;  // by folder, how deep it has been searched
  std::map<std::string, DeviceNode> nodes_;
};

}  // namespace

std::vector<DeviceNode> device_nodes(Attempt& attempt, const std::vector<std::string>& folders) {
  return Search(attempt).run(folders);
}

}  // namespace esc::probe
