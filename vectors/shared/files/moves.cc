#include "vectors/shared/files/moves.h"

#include <sys/inotify.h>

#include <algorithm>

namespace esc::vectors {

Status FolderMoves::start() {
  events_ = sys::Fd(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  return events_ ? Status() : fail_errno("cannot watch folders");
}

Status FolderMoves::watch(const Path& folder) {
  const int number = watches_[folder] =
      ::inotify_add_watch(events_.get(), folder.c_str(), IN_MOVE_SELF);
  return number >= 0 ? Status() : fail_errno("cannot watch {}", folder.string());
}

Result<bool> FolderMoves::any_moved(const std::vector<Path>& folders) {
  for (inotify_event event{}; ::read(events_.get(), &event, sizeof event) > 0;) {
    // A folder that is removed makes room for another too.
    if ((event.mask & IN_Q_OVERFLOW) != 0) return fail("too many folders moved to follow them all");
    moved_.insert(event.wd);
  }
  if (errno != EAGAIN) return fail_errno("cannot watch folders");
  return std::ranges::any_of(
      folders, [&](const Path& folder) { return moved_.contains(watches_.at(folder)); });
}

}  // namespace esc::vectors
