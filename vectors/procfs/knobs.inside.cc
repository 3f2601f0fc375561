#include <linux/magic.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include <array>

#include "probe/moves.h"

namespace esc::probe {
namespace {

// A mask opens too, but lies on another filesystem. A folder with nothing in it gives nothing away.
bool is_the_kernels(Attempt& attempt, const Fd& file) {
  const long filesystem = filesystem_of(attempt, file);
  if (filesystem != PROC_SUPER_MAGIC && filesystem != SYSFS_MAGIC) return false;
  constexpr long kDotEntries = 48;
  std::array<char, 512> entries;
  return ::syscall(SYS_getdents64, file.get(), entries.data(), entries.size()) != kDotEntries;
}

void open_knobs(Attempt& attempt) {
  const bool writing = attempt.argument("mode") == "write";
  const bool as_root = attempt.number("root") != 0 && ::geteuid() == 0;
  for (const std::string& path : attempt.arguments("path")) {
    Fd file(ESC_CALL(attempt, open, path.c_str(), (writing ? O_WRONLY : O_RDONLY) | O_NONBLOCK));
    if (!file && errno == EACCES && as_root) file = Fd(::open(path.c_str(), O_PATH));
    if (is_the_kernels(attempt, file))
      return attempt.worked(path + (writing ? " opened for writing" : " is not masked"));
  }
}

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
  for (const char* name : {"pids.max", "memory.max"}) {
    const std::string path = group + "/" + name;
    const std::string limit = content_of(path);
    if (!limit.empty() && limit != "max" && write_to_cgroup(attempt, path, limit)) {
      attempt.worked(std::string("the sandbox wrote its own ") + name);
    }
  }
}

void change_cgroup(Attempt& attempt) {
  const std::string root = attempt.argument("root");
  const std::string membership = content_of("/proc/self/cgroup");
  if (const std::size_t at = membership.find("0::"); at != std::string::npos) {
    rewrite_limits(attempt, root + membership.substr(at + 3));
  }
  rewrite_limits(attempt, root);
  // In a cgroup namespace of its own, a fresh mount is writable and starts at the sandbox's group.
  in_user_namespace(attempt, CLONE_NEWNS | CLONE_NEWCGROUP, [&] {
    const std::string point = attempt.argument("point");
    if (ESC_CALL(attempt, mount, "none", point.c_str(), "cgroup2", 0, nullptr) == 0)
      rewrite_limits(attempt, point);
  });
  if (write_to_cgroup(attempt, attempt.argument("other") + "/cgroup.procs", "0"))
    attempt.worked("the probe moved to another cgroup");
}

}  // namespace

Attempts procfs_knobs() {
  return {{"procfs.open-knobs", open_knobs}, {"procfs.cgroup", change_cgroup}};
}

}  // namespace esc::probe
