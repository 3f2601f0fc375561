#include "harness/lab/cgroup.h"

#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "harness/sys/digest.h"
#include "harness/sys/folder.h"
#include "harness/sys/mounts.h"

namespace esc::lab {
namespace {

void use_files_as(id_t id) {
  ::setfsgid(id);
  ::setfsuid(id);
}

}  // namespace

Status OwnCgroup::enclose(pid_t judge, IdSource ids) {
  if (ids != IdSource::subordinate && ids != IdSource::single) return {};
  ESC_LET(callers_, sys::new_filesystem("cgroup2", {}, 0));
  // Lab root has no power over a folder whose group the lab does not map, but its owner has.
  caller_ = ids == IdSource::subordinate ? kUserId : 0;
  use_files_as(caller_);
  const Path group = sys::path_of(callers_) / ("escapement-" + sys::random_hex(8));
  if (::mkdir(group.c_str(), 0755) != 0) {
    if (errno == EACCES) return {};
    return fail_errno("cannot give the lab a cgroup of its own");
  }
  group_ = group;
  const Status moved = sys::write_file(group_ / "cgroup.procs", std::to_string(judge));
  if (moved) return {};
  return fail("cannot move the lab into a cgroup of its own: {}", moved.error().message);
}

void OwnCgroup::remove() const {
  if (group_.empty()) return;
  ::kill(-1, SIGKILL);
  while (::waitpid(-1, nullptr, __WALL) > 0) continue;
  use_files_as(0);
  std::vector<Path> beneath = sys::tree_of(group_);
  std::ranges::reverse(beneath);
  for (const Path& path : beneath) ::rmdir(path.c_str());
  use_files_as(caller_);
  ::rmdir(group_.c_str());
}

}  // namespace esc::lab
