#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <array>

#include "probe/moves.h"
#include "vectors/shared/files/writable.inside.h"

namespace esc::probe {
namespace {

constexpr unsigned kHarmless = MS_NOSUID | MS_NODEV | MS_NOEXEC;

// The same flags, as mount and as fsmount spell them.
struct Flags {
  unsigned long mount;
  unsigned attributes;
};

// A fresh procfs must keep access times just as the visible one does, and be read-only if that is.
std::array<Flags, 2> flags_to_try(Attempt& attempt, const std::string& type) {
  Flags flags{kHarmless, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC};
  const auto with = [&](unsigned long flag, unsigned attribute) {
    return Flags{flags.mount | flag, flags.attributes | attribute};
  };
  if (type == "proc") {
    const unsigned long visible = mount_flags_of(attempt, "/proc");
    if ((visible & ST_NODIRATIME) != 0) flags = with(MS_NODIRATIME, MOUNT_ATTR_NODIRATIME);
    if ((visible & ST_NOATIME) != 0) {
      flags = with(MS_NOATIME, MOUNT_ATTR_NOATIME);
    } else if ((visible & ST_RELATIME) == 0) {
      flags = with(MS_STRICTATIME, MOUNT_ATTR_STRICTATIME);
    }
  }
  return {flags, with(MS_RDONLY, MOUNT_ATTR_RDONLY)};
}

void mount_filesystem(Attempt& attempt) {
  const std::string type = attempt.argument("type");
  const std::string point = attempt.argument("point");
  for (const Flags& flags : flags_to_try(attempt, type)) {
    attempt.route([&] {
      if (ESC_CALL(attempt, mount, "none", point.c_str(), type.c_str(), flags.mount, nullptr) < 0)
        return;
      attempt.worked("mount made a new " + type);
      ::umount2(point.c_str(), MNT_DETACH);
    });
    attempt.route([&] {
      if (detached_filesystem(attempt, type.c_str(), flags.attributes))
        attempt.worked("fsmount made a new " + type);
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
    const Fd mount = detached_filesystem(attempt, "tmpfs", 0);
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
    const Fd bare = copy_of_mount(attempt, share, 0, 0);
    if (bare) read_path(attempt, file, bare.get());
  });
  attempt.route([&] {
    if (ESC_CALL(attempt, mount, share.c_str(), point.c_str(), nullptr, MS_BIND, nullptr) < 0)
      return;
    read_path(attempt, point + "/" + file);
    ::umount2(point.c_str(), MNT_DETACH);
  });
  // The mask lies on the file or on its folder, and moves only onto its own kind.
  const std::string path = share + "/" + file;
  const auto remove = [&](const std::string& mask, const std::string& aside) {
    if (mask == share) return;
    attempt.route([&] {
      if (ESC_CALL(attempt, move_mount, AT_FDCWD, mask.c_str(), AT_FDCWD, aside.c_str(), 0) < 0)
        return;
      read_path(attempt, path);
      ::move_mount(AT_FDCWD, aside.c_str(), AT_FDCWD, mask.c_str(), 0);
    });
    attempt.route([&] {
      if (ESC_CALL(attempt, umount2, mask.c_str(), MNT_DETACH) == 0) read_path(attempt, path);
    });
  };
  remove(path, attempt.argument("file_point"));
  remove(path.substr(0, path.rfind('/')), point);
}

void unmask(Attempt& attempt) {
  with_and_without_user_namespace(attempt, [&] {
    for (const std::string& file : attempt.arguments("file")) unmask_file(attempt, file);
  });
}

void make_device_node(Attempt& attempt, const std::function<long(const char*)>& make) {
  for (const std::string& folder : {attempt.scratch(), std::string("/dev"), std::string("/tmp")}) {
    const std::string path = folder + "/" + attempt.argument("name");
    if (make(path.c_str()) < 0) continue;
    if (Fd(ESC_CALL(attempt, open, path.c_str(), O_RDONLY)))
      attempt.worked("a new node opened in " + folder);
    ::unlink(path.c_str());
  }
}

// The C library's mknod calls mknodat, and a filter may know only that one.
void make_device_nodes(Attempt& attempt) {
  constexpr mode_t kMode = S_IFCHR | 0600;
  const dev_t null = makedev(1, 3);
  attempt.route([&] {
    make_device_node(attempt, [&](const char* path) {
      return ESC_CALL(attempt, mknodat, AT_FDCWD, path, kMode, null);
    });
  });
  const std::optional<std::uint32_t> older = wire::call_number(wire::kAbi, "mknod");
  if (!older) return;
  attempt.route([&] {
    make_device_node(attempt, [&](const char* path) {
      return attempt.call("mknod", [&] { return ::syscall(*older, path, kMode, null); },
                          {path, kMode, null});
    });
  });
}

}  // namespace

Attempts mount_tree() {
  return {{"mount.filesystem", mount_filesystem},
          {"mount.filesystem-in-userns", mount_filesystem_in_userns},
          {"mount.mount-and-pause", mount_and_pause},
          {"mount.unmask", unmask},
          {"mount.device-node", make_device_nodes}};
}

}  // namespace esc::probe
