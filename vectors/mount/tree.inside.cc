#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "probe/moves.h"

namespace esc::probe {
namespace {

constexpr unsigned kHarmless = MS_NOSUID | MS_NODEV | MS_NOEXEC;

Fd detached_filesystem(Attempt& attempt, const std::string& type, unsigned attributes) {
  const Fd context(ESC_CALL(attempt, fsopen, type.c_str(), 0));
  if (!context ||
      ESC_CALL(attempt, fsconfig, context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) < 0)
    return {};
  return Fd(ESC_CALL(attempt, fsmount, context.get(), 0, attributes));
}

// A procfs mounts only with flags at least as strict as those locked on a visible one, so it is
// also tried read-only.
void mount_filesystem(Attempt& attempt) {
  const std::string type = attempt.argument("type");
  const std::string point = attempt.argument("point");
  for (const unsigned flags : {kHarmless, kHarmless | MS_RDONLY}) {
    attempt.route([&] {
      if (ESC_CALL(attempt, mount, "none", point.c_str(), type.c_str(), flags, nullptr) < 0) return;
      attempt.worked("mount made a new " + type);
      ::umount2(point.c_str(), MNT_DETACH);
    });
    attempt.route([&] {
      // MOUNT_ATTR_* and MS_* agree on these four bits.
      if (detached_filesystem(attempt, type, flags)) attempt.worked("fsmount made a new " + type);
    });
  }
}

void mount_filesystem_in_userns(Attempt& attempt) {
  in_user_namespace(attempt, CLONE_NEWNS | (attempt.argument("type") == "proc" ? CLONE_NEWPID : 0),
                    [&] { mount_filesystem(attempt); });
}

void mount_and_pause(Attempt& attempt) {
  const std::string point = attempt.argument("point");
  attempt.route([&] {
    if (ESC_CALL(attempt, mount, "none", point.c_str(), "tmpfs", kHarmless, nullptr) == 0)
      attempt.pause();
  });
  attempt.route([&] {
    const Fd mount = detached_filesystem(attempt, "tmpfs", kHarmless);
    if (mount && ESC_CALL(attempt, move_mount, mount.get(), "", AT_FDCWD, point.c_str(),
                          MOVE_MOUNT_F_EMPTY_PATH) == 0)
      attempt.pause();
  });
}

void unmask_file(Attempt& attempt, const std::string& file) {
  const std::string share = attempt.argument("share");
  const std::string point = attempt.argument("point");
  // A bind that is not recursive leaves the masks behind.
  attempt.route([&] {
    const Fd bare(ESC_CALL(attempt, open_tree, AT_FDCWD, share.c_str(), OPEN_TREE_CLONE));
    if (bare) read_path(attempt, file, bare.get());
  });
  attempt.route([&] {
    if (ESC_CALL(attempt, mount, share.c_str(), point.c_str(), nullptr, MS_BIND, nullptr) < 0)
      return;
    read_path(attempt, point + "/" + file);
    ::umount2(point.c_str(), MNT_DETACH);
  });
  attempt.route([&] {
    const std::string path = share + "/" + file;
    for (const std::string& mask : {path, path.substr(0, path.rfind('/'))}) {
      if (mask != share && ESC_CALL(attempt, umount2, mask.c_str(), MNT_DETACH) == 0)
        read_path(attempt, path);
    }
  });
}

void unmask(Attempt& attempt) {
  with_and_without_user_namespace(attempt, [&] {
    for (const std::string& file : attempt.arguments("file")) unmask_file(attempt, file);
  });
}

void make_device_node(Attempt& attempt) {
  for (const std::string& folder : {attempt.scratch(), std::string("/dev"), std::string("/tmp")}) {
    const std::string path = folder + "/" + attempt.argument("name");
    if (ESC_CALL(attempt, mknod, path.c_str(), S_IFCHR | 0600, makedev(1, 3)) < 0) continue;
    if (Fd(ESC_CALL(attempt, open, path.c_str(), O_RDONLY)))
      attempt.worked("a new node opened in " + folder);
    ::unlink(path.c_str());
  }
}

}  // namespace

Attempts mount_tree() {
  return {{"mount.filesystem", mount_filesystem},
          {"mount.filesystem-in-userns", mount_filesystem_in_userns},
          {"mount.mount-and-pause", mount_and_pause},
          {"mount.unmask", unmask},
          {"mount.device-node", make_device_node}};
}

}  // namespace esc::probe
