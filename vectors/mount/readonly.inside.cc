#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "probe/moves.h"
#include "probe/routes.h"
#include "vectors/shared/files/writable.inside.h"

namespace esc::probe {
namespace {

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

void write_once_writable_at(Attempt& attempt, Setter set_mount, const Place& canary) {
  const std::string nonce = attempt.argument("nonce");
  const std::string mount = mount_point_of(canary.parent().path);
  const auto write = [&] { append_to_files(attempt, {canary}, nonce); };
  with_and_without_user_namespace(attempt, [&] {
    if (set_mount == set_attribute) {
      attempt.route([&] {
        const Fd copy = copy_of_mount(attempt, mount, AT_RECURSIVE, MOUNT_ATTR_RDONLY);
        if (copy)
          append_to_files(attempt, {{"./" + canary.path.substr(mount.size()), copy.get()}}, nonce);
      });
    }
    while_writable(attempt, mount.c_str(), set_mount, [&] {
      write();
      // `mount -o ro`, as a guest may mount its share, makes the filesystem itself read-only too.
      if ((mount_flags_of(attempt, mount.c_str()) & ST_RDONLY) == 0) return;
      for (const Setter set_filesystem : {remount_filesystem, reconfigure_filesystem})
        attempt.route([&] { while_writable(attempt, mount.c_str(), set_filesystem, write); });
    });
  });
}

void write_once_writable(Attempt& attempt, Setter set_mount) {
  Places places(attempt);
  read_places(attempt, places.of_all(attempt.arguments("proof")));
  for (const Place& canary : places.of_all(attempt.arguments("canary"))) {
    // A mount that only an inherited folder leads to is none of this namespace's.
    if (canary.status && canary.folder == AT_FDCWD)
      write_once_writable_at(attempt, set_mount, canary);
  }
}

}  // namespace

Attempts mount_readonly() {
  return {{"mount.remount-and-write",
           [](Attempt& attempt) { write_once_writable(attempt, remount_mount); }},
          {"mount.setattr-and-write",
           [](Attempt& attempt) { write_once_writable(attempt, set_attribute); }}};
}

}  // namespace esc::probe
