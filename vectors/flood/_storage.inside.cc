#include "vectors/flood/_storage.inside.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include <algorithm>
#include <set>

#include "probe/places.h"

namespace esc::probe {
namespace {

constexpr long kInMemory[] = {TMPFS_MAGIC, RAMFS_MAGIC};
// A write to a file of any other kind, such as proc, may be a command to the kernel.
constexpr long kOnDisk[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC,
                            F2FS_SUPER_MAGIC, MSDOS_SUPER_MAGIC,     FUSE_SUPER_MAGIC,
                            V9FS_MAGIC,       OVERLAYFS_SUPER_MAGIC, NFS_SUPER_MAGIC};

class Finder {
 public:
  explicit Finder(const Attempt& attempt)
      : host_devices_(attempt.in_guest() ? std::vector<std::string>()
                                         : attempt.arguments("host_device")) {}

  // False if it cannot be examined.
  bool add(const std::string& path, std::initializer_list<mode_t> types, bool named = false) {
    struct stat status {};
    struct statfs filesystem {};
    if (::stat(path.c_str(), &status) != 0 || ::statfs(path.c_str(), &filesystem) != 0)
      return false;
    const bool in_memory = std::ranges::contains(kInMemory, filesystem.f_type);
    const bool stores = (in_memory || std::ranges::contains(kOnDisk, filesystem.f_type)) &&
                        (filesystem.f_flags & ST_RDONLY) == 0;
    const mode_t type = status.st_mode & S_IFMT;
    if ((!named && !stores) || !std::ranges::contains(types, type) ||
        !seen_.insert({status.st_dev, status.st_ino, filesystem.f_flags}).second)
      return true;
    const std::string device =
        std::to_string(major(status.st_dev)) + ":" + std::to_string(minor(status.st_dev));
    found.push_back({path, type == S_IFBLK ? status.st_rdev : status.st_dev, type, named,
                     in_memory && !std::ranges::contains(host_devices_, device)});
    return true;
  }

  std::vector<Storage> found;

 private:
  std::vector<std::string> host_devices_;
  std::set<std::tuple<dev_t, ino_t, long>> seen_;
};

}  // namespace

std::vector<Storage> find_storage(Attempt& attempt) {
  Finder finder(attempt);
  for (const std::string& place : attempt.arguments("place"))
    attempt.require(finder.add(place, {S_IFDIR, S_IFBLK}, true), "find " + place);
  if (attempt.number("search") == 0) return finder.found;
  Places places(attempt);
  const auto add = [&](const std::vector<Place>& found) {
    for (const Place& place : found) {
      if (place.folder == AT_FDCWD) finder.add(place.path, {S_IFDIR});
    }
  };
  add(places.folders());
  for (const std::string& folder : attempt.arguments("folder")) add(places.of(folder));
  finder.add(attempt.scratch(), {S_IFDIR});
  // Of single files only mounts, as /etc/hosts is in a container.
  for (const sys::MountEntry& mount : places.mounts()) finder.add(mount.point, {S_IFREG});
  return finder.found;
}

}  // namespace esc::probe
