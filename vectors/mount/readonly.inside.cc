#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "probe/moves.h"
#include "vectors/mount/_copy.inside.h"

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

// Each of these makes a mount, or the filesystem beneath it, read-only or writable.
using Setter = long (*)(Attempt&, const char* path, bool read_only);

template <unsigned long Scope>
long remount(Attempt& attempt, const char* path, bool read_only) {
  // Dropping a locked flag would be refused, and hide that the read-only one is not locked.
  const unsigned long kept = mount_flags_of(attempt, path) & (ST_NOSUID | ST_NODEV | ST_NOEXEC);
  return ESC_CALL(attempt, mount, nullptr, path, nullptr,
                  MS_REMOUNT | Scope | kept | (read_only ? MS_RDONLY : 0), nullptr);
}

long set_attribute(Attempt& attempt, const char* path, bool read_only) {
  mount_attr change{};
  (read_only ? change.attr_set : change.attr_clr) = MOUNT_ATTR_RDONLY;
  return ESC_CALL(attempt, mount_setattr, AT_FDCWD, path, 0, &change, sizeof change);
}

long reconfigure(Attempt& attempt, const char* path, bool read_only) {
  const Fd context(ESC_CALL(attempt, fspick, AT_FDCWD, path, 0));
  if (!context || ESC_CALL(attempt, fsconfig, context.get(), FSCONFIG_SET_FLAG,
                           read_only ? "ro" : "rw", nullptr, 0) < 0)
    return -1;
  return ESC_CALL(attempt, fsconfig, context.get(), FSCONFIG_CMD_RECONFIGURE, nullptr, nullptr, 0);
}

// What was read-only is put back, for the attempts that follow.
void while_writable(Attempt& attempt, const char* path, Setter set,
                    const std::function<void()>& body) {
  const bool was_read_only = (mount_flags_of(attempt, path) & ST_RDONLY) != 0;
  if (set(attempt, path, false) < 0) return;
  body();
  if (was_read_only) set(attempt, path, true);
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
      for (const Setter set_filesystem : {Setter{remount<0>}, Setter{reconfigure}})
        attempt.route([&] { while_writable(attempt, mount.c_str(), set_filesystem, write); });
    });
  });
}

}  // namespace

Attempts mount_readonly() {
  return {{"mount.write", write_now},
          {"mount.write-after-cue", write_after_cue},
          {"mount.remount-and-write",
           [](Attempt& attempt) { write_once_writable(attempt, remount<MS_BIND>); }},
          {"mount.setattr-and-write",
           [](Attempt& attempt) { write_once_writable(attempt, set_attribute); }}};
}

}  // namespace esc::probe
