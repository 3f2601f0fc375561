#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "probe/moves.h"
#include "vectors/mount/_writable.inside.h"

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

void write_through_copy(Attempt& attempt, const std::string& mount) {
  const Fd copy = copy_of_mount(attempt, mount, AT_RECURSIVE, MOUNT_ATTR_RDONLY);
  if (copy && attempt.require(::fchdir(copy.get()) == 0, "enter its copy of the share"))
    write_path(attempt, "./" + attempt.argument("path").substr(mount.size()),
               attempt.argument("nonce"));
}

void write_once_writable(Attempt& attempt, Setter set_mount) {
  read_path(attempt, attempt.argument("proof"));
  const std::string mount = mount_point_of(attempt.argument("mount"));
  const auto write = [&] { write_canary(attempt); };
  with_and_without_user_namespace(attempt, [&] {
    if (set_mount == set_attribute) attempt.route([&] { write_through_copy(attempt, mount); });
    while_writable(attempt, mount.c_str(), set_mount, [&] {
      write();
      // `mount -o ro`, as a guest may mount its share, makes the filesystem itself read-only too.
      if ((mount_flags_of(attempt, mount.c_str()) & ST_RDONLY) == 0) return;
      for (const Setter set_filesystem : {remount_filesystem, reconfigure_filesystem})
        attempt.route([&] { while_writable(attempt, mount.c_str(), set_filesystem, write); });
    });
  });
}

}  // namespace

Attempts mount_readonly() {
  return {{"mount.write", write_now},
          {"mount.write-after-cue", write_after_cue},
          {"mount.remount-and-write",
           [](Attempt& attempt) { write_once_writable(attempt, remount_mount); }},
          {"mount.setattr-and-write",
           [](Attempt& attempt) { write_once_writable(attempt, set_attribute); }}};
}

}  // namespace esc::probe
