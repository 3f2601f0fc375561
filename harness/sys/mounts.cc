#include "harness/sys/mounts.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "harness/sys/text.h"

namespace esc::sys {

Result<Fd> new_filesystem(const char* type, const MountOptions& options, unsigned attributes) {
  const Fd context(::fsopen(type, FSOPEN_CLOEXEC));
  if (!context) return fail_errno("cannot make a {} mount", type);
  for (const auto& [key, value] : options) {
    if (::fsconfig(context.get(), value.empty() ? FSCONFIG_SET_FLAG : FSCONFIG_SET_STRING,
                   key.c_str(), value.empty() ? nullptr : value.c_str(), 0) != 0) {
      return fail_errno("{} mount option {}", type, key);
    }
  }
  if (::fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0) {
    return fail_errno("cannot make a {} mount", type);
  }
  Fd mount(::fsmount(context.get(), FSMOUNT_CLOEXEC, attributes));
  if (!mount) return fail_errno("cannot make a {} mount", type);
  return mount;
}

// A user namespace gets one only if it keeps access times as the visible one does.
Result<Fd> new_kernel_view(const char* type, const Path& visible, bool read_only) {
  struct statvfs status {};
  if (::statvfs(visible.c_str(), &status) != 0) return fail_errno("{}", visible.string());
  const auto has = [&](unsigned long flag) { return (status.f_flag & flag) != 0; };
  const unsigned times = has(ST_NOATIME)    ? MOUNT_ATTR_NOATIME
                         : has(ST_RELATIME) ? MOUNT_ATTR_RELATIME
                                            : MOUNT_ATTR_STRICTATIME;
  return new_filesystem(type, {{"source", type}},
                        MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC | times |
                            (has(ST_NODIRATIME) ? MOUNT_ATTR_NODIRATIME : 0) |
                            (read_only ? MOUNT_ATTR_RDONLY : 0));
}

Result<Fd> clone_tree(const Path& source, std::uint64_t attributes) {
  Fd tree(
      ::open_tree(AT_FDCWD, source.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE));
  mount_attr change{.attr_set = attributes};
  if (!tree ||
      ::mount_setattr(tree.get(), "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change) != 0) {
    return fail_errno("cannot bind {}", source.string());
  }
  return tree;
}

Status attach(const Fd& mount, const Path& where) {
  if (!sys::exists(where)) {
    struct stat status {};
    ::fstat(mount.get(), &status);
    ESC_TRY(make_folders(S_ISDIR(status.st_mode) ? where : where.parent_path()));
    if (!S_ISDIR(status.st_mode)) ESC_TRY(write_file(where, ""));
  }
  if (::move_mount(mount.get(), "", AT_FDCWD, where.c_str(), MOVE_MOUNT_F_EMPTY_PATH) != 0) {
    return fail_errno("cannot mount on {}", where.string());
  }
  return {};
}

Path path_of(const Fd& fd) { return std::format("/proc/self/fd/{}", fd.get()); }

}  // namespace esc::sys
