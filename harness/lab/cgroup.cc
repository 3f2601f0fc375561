#include "harness/lab/cgroup.h"

#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "harness/lab/seal.h"
#include "harness/sys/digest.h"
#include "harness/sys/folder.h"
#include "harness/sys/mounts.h"
#include "harness/sys/shortage.h"

namespace esc::lab {
namespace {

void use_files_as(id_t id) {
  ::setfsgid(id);
  ::setfsuid(id);
}

// `controllers` is as in /proc/self/cgroup: empty for v2, or such as "cpu,cpuacct" or "name=x".
Result<sys::Fd> mount_hierarchy(const std::string& controllers) {
  sys::MountOptions options;
  for (const std::string& word : sys::split(controllers, ",")) {
    const Strings parts = sys::split(word, "=");
    options.emplace_back(parts.front(), parts.size() > 1 ? parts[1] : "");
  }
  return sys::new_filesystem(options.empty() ? "cgroup2" : "cgroup", options, 0);
}

Status move_into(const Path& group, pid_t pid, const std::string& controllers) {
  if (std::ranges::contains(sys::split(controllers, ","), "cpuset")) {
    // A new cpuset of v1 is empty, and then takes no process.
    for (const char* name : {"cpuset.cpus", "cpuset.mems"}) {
      ESC_LET(const std::string inherited, sys::read_file(group.parent_path() / name));
      ESC_TRY(sys::write_file(group / name, inherited));
    }
  }
  return sys::write_file(group / "cgroup.procs", std::to_string(pid));
}

// What the lab could do to a file or group that it must not; empty if nothing.
std::string_view reach_into(const Path& path, id_t caller) {
  const auto may = [&](int mode) {
    return ::faccessat(AT_FDCWD, path.c_str(), mode, AT_EACCESS) == 0;
  };
  // Open to everyone, and only subscribes to events.
  if (path.filename() == "cgroup.event_control") return "";
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) {
    sys::note_failure(errno);
    return "";
  }
  if (status.st_uid == caller || may(W_OK)) return "write";
  // It may hide a group of the caller's, which needs only its name.
  return S_ISDIR(status.st_mode) && may(X_OK) && !may(R_OK) ? "enter the unlistable group" : "";
}

}  // namespace

Status OwnCgroups::enclose(pid_t judge, IdSource ids) {
  if (ids != IdSource::subordinate && ids != IdSource::single) return {};
  ESC_LET(const std::string membership, sys::read_file("/proc/self/cgroup"));
  // The line of v2 is missing until somebody has mounted it.
  Strings names{""};
  for (const std::string& line : sys::split(membership, "\n")) {
    if (!line.starts_with("0:")) names.push_back(sys::split(line, ":").at(1));
  }
  // Lab root has no power over a folder whose group the lab does not map, but its owner has.
  caller_ = ids == IdSource::subordinate ? kUserId : 0;
  use_files_as(caller_);
  for (const std::string& name : names) {
    ESC_LET(sys::Fd callers, mount_hierarchy(name));
    const Path group = sys::path_of(callers) / ("escapement-" + sys::random_hex(8));
    Hierarchy& hierarchy = hierarchies_.emplace_back(Hierarchy{name, std::move(callers)});
    if (::mkdir(group.c_str(), 0755) != 0) {
      if (errno == EACCES) continue;
      return fail_errno("cannot give the lab a cgroup of its own");
    }
    hierarchy.own = group;
    if (const Status moved = move_into(group, judge, name); !moved)
      return fail("cannot move the lab into a cgroup of its own: {}", moved.error().message);
  }
  return {};
}

Status OwnCgroups::check_the_rest() const {
  for (const Hierarchy& hierarchy : hierarchies_) {
    if (!hierarchy.own.empty()) continue;
    const Path top = sys::path_of(hierarchy.callers);
    std::vector<Path> paths = sys::tree_of(top);
    paths.push_back(top);
    for (const Path& path : paths) {
      const std::string_view reach = reach_into(path, caller_);
      if (reach.empty()) continue;
      return unsealed(
          std::format("a launcher could {} {} beneath your cgroup ({}). Start "
                      "escapement in a cgroup that you own, or use --lab vm",
                      reach, sys::printable(path.lexically_relative(top).string()),
                      hierarchy.name.empty() ? "v2" : "v1, " + hierarchy.name));
    }
  }
  if (sys::shortages_so_far() != 0)
    return fail("the lab ran short of descriptors or memory while it checked your cgroups");
  return {};
}

void OwnCgroups::remove() const {
  for (const Hierarchy& hierarchy : hierarchies_) {
    if (hierarchy.own.empty()) continue;
    ::kill(-1, SIGKILL);
    while (::waitpid(-1, nullptr, __WALL) > 0) continue;
    use_files_as(0);
    std::vector<Path> beneath = sys::tree_of(hierarchy.own);
    std::ranges::reverse(beneath);
    for (const Path& path : beneath) ::rmdir(path.c_str());
    use_files_as(caller_);
    ::rmdir(hierarchy.own.c_str());
  }
}

}  // namespace esc::lab
