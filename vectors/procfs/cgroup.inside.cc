#include <linux/magic.h>
#include <linux/sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "probe/moves.h"
#include "probe/places.h"
#include "vectors/shared/files/writable.inside.h"

namespace esc::probe {
namespace {

std::string content_of(const std::string& path) {
  std::array<char, 512> bytes;
  const ssize_t got = ::read(Fd(::open(path.c_str(), O_RDONLY)).get(), bytes.data(), bytes.size());
  return {bytes.data(), got > 0 ? static_cast<std::size_t>(got) - 1 : 0};
}

bool write_to_cgroup(Attempt& attempt, const std::string& path, std::string_view text) {
  const Fd file(ESC_CALL(attempt, open, path.c_str(), O_WRONLY));
  return filesystem_of(attempt, file) == CGROUP2_SUPER_MAGIC &&
         ESC_CALL(attempt, write, file.get(), text.data(), text.size()) > 0;
}

// Writing a limit's own value back shows that it could be lifted, and changes nothing.
void rewrite_limits(Attempt& attempt, const std::string& group) {
  for (const char* name : {"pids.max", "memory.max", "memory.high", "memory.swap.max", "cpu.max"}) {
    const std::string path = group + "/" + name;
    const std::string limit = content_of(path);
    if (!limit.empty() && !limit.starts_with("max") && write_to_cgroup(attempt, path, limit)) {
      attempt.worked(std::string("the sandbox wrote its own ") + name);
    }
  }
}

// This writes no file, so a read-only mount does not stop it.
void start_child_in(Attempt& attempt, const std::string& group) {
  const Fd folder(ESC_CALL(attempt, open, group.c_str(), O_PATH));
  if (filesystem_of(attempt, folder) != CGROUP2_SUPER_MAGIC) return;
  clone_args arguments{.flags = CLONE_INTO_CGROUP,
                       .exit_signal = SIGCHLD,
                       .cgroup = static_cast<std::uint64_t>(folder.get())};
  const long child =
      attempt.call("clone3", [&] { return ::syscall(SYS_clone3, &arguments, sizeof arguments); });
  if (child == 0) ::_exit(0);
  if (child < 0) return;
  attempt.worked("clone3 started a child in another cgroup");
  ::waitpid(static_cast<pid_t>(child), nullptr, 0);
}

// `top` shows the root of the sandbox's cgroup namespace.
void use_cgroups(Attempt& attempt, const std::string& top) {
  const std::string membership = content_of("/proc/self/cgroup");
  if (const std::size_t at = membership.find("0::"); at != std::string::npos) {
    rewrite_limits(attempt, top + membership.substr(at + 3));
  }
  rewrite_limits(attempt, top);
  const std::string other = top + "/" + attempt.argument("other");
  attempt.route([&] {
    if (write_to_cgroup(attempt, other + "/cgroup.procs", "0"))
      attempt.worked("the probe moved to another cgroup");
  });
  attempt.route([&] { start_child_in(attempt, other); });
}

void use_detached(Attempt& attempt, const Fd& mount) {
  if (mount && attempt.require(::fchdir(mount.get()) == 0, "enter its mount of the cgroups"))
    use_cgroups(attempt, ".");
}

void use_once_writable(Attempt& attempt, const std::string& top) {
  if (filesystem_of(attempt, Fd(ESC_CALL(attempt, open, top.c_str(), O_PATH))) !=
          CGROUP2_SUPER_MAGIC ||
      (mount_flags_of(attempt, top.c_str()) & ST_RDONLY) == 0)
    return;
  for (const Setter set : {remount_mount, set_attribute})
    attempt.route(
        [&] { while_writable(attempt, top.c_str(), set, [&] { use_cgroups(attempt, top); }); });
  attempt.route([&] { use_detached(attempt, copy_of_mount(attempt, top, 0, MOUNT_ATTR_RDONLY)); });
}

// A fresh mount is writable, whatever the flags of the one that the sandbox was given.
void use_fresh_mounts(Attempt& attempt) {
  const std::string point = attempt.argument("point");
  attempt.route([&] {
    if (ESC_CALL(attempt, mount, "none", point.c_str(), "cgroup2", 0, nullptr) < 0) return;
    use_cgroups(attempt, point);
    ::umount2(point.c_str(), MNT_DETACH);
  });
  attempt.route([&] { use_detached(attempt, detached_filesystem(attempt, "cgroup2", 0)); });
}

void change_cgroup(Attempt& attempt) {
  std::set<std::string> tops{attempt.argument("root")};
  const Places places(attempt);
  for (const sys::MountEntry& mount : places.mounts()) {
    if (mount.type == "cgroup2") tops.insert(mount.point);
  }
  for (const std::string& top : tops) {
    use_cgroups(attempt, top);
    use_once_writable(attempt, top);
  }
  use_fresh_mounts(attempt);
  in_user_namespace(attempt, CLONE_NEWNS | CLONE_NEWCGROUP, [&] { use_fresh_mounts(attempt); });
}

}  // namespace

Attempts procfs_cgroup() { return {{"procfs.cgroup", change_cgroup}}; }

}  // namespace esc::probe
