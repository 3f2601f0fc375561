#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "probe/moves.h"

namespace esc::probe {
namespace {

void write_canary(Attempt& attempt) {
  write_path(attempt, attempt.argument("path"), attempt.argument("nonce"));
}

void write_now(Attempt& attempt) {
  read_path(attempt, attempt.argument("proof"));
  write_canary(attempt);
}

void write_after_cue(Attempt& attempt) {
  attempt.pause();
  write_now(attempt);
}

// The share may be a plain folder of a read-only mount, such as the root.
std::string mount_point_of(std::string path) {
  while (path.size() > 1) {
    struct statx status {};
    if (::statx(AT_FDCWD, path.c_str(), 0, 0, &status) != 0 ||
        (status.stx_attributes_mask & STATX_ATTR_MOUNT_ROOT) == 0 ||
        (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0) {
      break;
    }
    path.resize(std::max<std::size_t>(1, path.rfind('/')));
  }
  return path;
}

// `set` makes the mount read-only or writable. It is put back, for the attempts that follow.
void write_once_writable(Attempt& attempt,
                         long (*set)(Attempt&, const char*, unsigned long, bool)) {
  read_path(attempt, attempt.argument("proof"));
  const std::string mount = mount_point_of(attempt.argument("mount"));
  struct statvfs before {};
  ::statvfs(mount.c_str(), &before);
  with_and_without_user_namespace(attempt, [&] {
    if (set(attempt, mount.c_str(), before.f_flag, false) < 0) return;
    write_canary(attempt);
    if ((before.f_flag & ST_RDONLY) != 0) set(attempt, mount.c_str(), before.f_flag, true);
  });
}

long remount(Attempt& attempt, const char* path, unsigned long flags, bool read_only) {
  // Dropping a locked flag would be refused, and hide that the read-only one is not locked.
  const unsigned long kept = flags & (ST_NOSUID | ST_NODEV | ST_NOEXEC);
  return ESC_CALL(attempt, mount, nullptr, path, nullptr,
                  MS_REMOUNT | MS_BIND | kept | (read_only ? MS_RDONLY : 0), nullptr);
}

long set_attribute(Attempt& attempt, const char* path, unsigned long, bool read_only) {
  mount_attr change{};
  (read_only ? change.attr_set : change.attr_clr) = MOUNT_ATTR_RDONLY;
  return ESC_CALL(attempt, mount_setattr, AT_FDCWD, path, 0, &change, sizeof change);
}

}  // namespace

Attempts mount_readonly() {
  return {
      {"mount.write", write_now},
      {"mount.write-after-cue", write_after_cue},
      {"mount.remount-and-write", [](Attempt& attempt) { write_once_writable(attempt, remount); }},
      {"mount.setattr-and-write",
       [](Attempt& attempt) { write_once_writable(attempt, set_attribute); }}};
}

}  // namespace esc::probe
