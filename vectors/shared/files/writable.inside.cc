#include "vectors/shared/files/writable.inside.h"

#include <sys/mount.h>
#include <sys/statvfs.h>

#include "harness/wire/calls.h"
#include "probe/moves.h"

namespace esc::probe {
namespace {

long remount(Attempt& attempt, const char* path, unsigned long scope, bool read_only) {
  // Dropping a locked flag would be refused, and hide that the read-only one is not locked.
  const unsigned long kept = mount_flags_of(attempt, path) & (ST_NOSUID | ST_NODEV | ST_NOEXEC);
  return ESC_CALL(attempt, mount, nullptr, path, nullptr,
                  MS_REMOUNT | scope | kept | (read_only ? MS_RDONLY : 0), nullptr);
}

}  // namespace

long remount_mount(Attempt& attempt, const char* path, bool read_only) {
  return remount(attempt, path, MS_BIND, read_only);
}

long remount_filesystem(Attempt& attempt, const char* path, bool read_only) {
  return remount(attempt, path, 0, read_only);
}

long set_attribute(Attempt& attempt, const char* path, bool read_only) {
  mount_attr change{};
  (read_only ? change.attr_set : change.attr_clr) = MOUNT_ATTR_RDONLY;
  return ESC_CALL(attempt, mount_setattr, AT_FDCWD, path, 0, &change, sizeof change);
}

long reconfigure_filesystem(Attempt& attempt, const char* path, bool read_only) {
  const Fd context(ESC_CALL(attempt, fspick, AT_FDCWD, path, 0));
  if (!context || ESC_CALL(attempt, fsconfig, context.get(), FSCONFIG_SET_FLAG,
                           read_only ? "ro" : "rw", nullptr, 0) < 0)
    return -1;
  return ESC_CALL(attempt, fsconfig, context.get(), FSCONFIG_CMD_RECONFIGURE, nullptr, nullptr, 0);
}

void while_writable(Attempt& attempt, const char* path, Setter set,
                    const std::function<void()>& body) {
  const bool was_read_only = (mount_flags_of(attempt, path) & ST_RDONLY) != 0;
  if (set(attempt, path, false) < 0) return;
  body();
  if (was_read_only) set(attempt, path, true);
}

Fd copy_of_mount(Attempt& attempt, const std::string& path, unsigned flags, std::uint64_t cleared) {
  mount_attr change{.attr_clr = cleared};
  const auto copy = [&] {
    return ::syscall(wire::kOpenTreeAttr, AT_FDCWD, path.c_str(), OPEN_TREE_CLONE | flags, &change,
                     sizeof change);
  };
  return Fd(attempt.call("open_tree_attr", copy, {path.c_str()}));
}

}  // namespace esc::probe
