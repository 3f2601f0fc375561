#include "harness/host/snapshot.h"

#include <dirent.h>

#include <algorithm>
#include <memory>

namespace esc::host {
namespace {

constexpr std::string_view kRetimed = "was given other times or attributes";

// Another user's FUSE mount refuses even root.
bool is_gone() { return errno == ENOENT || errno == ENOTDIR || errno == EACCES; }

bool differ(const timespec& one, const timespec& other) {
  return one.tv_sec != other.tv_sec || one.tv_nsec != other.tv_nsec;
}

// Empty if there is none. Whatever else is done to a file changes its ctime.
std::string_view difference(const struct stat& before, const struct stat& after) {
  if (before.st_ino != after.st_ino || before.st_dev != after.st_dev) return "was replaced";
  if (before.st_size != after.st_size && !S_ISDIR(after.st_mode)) return "was written";
  if (before.st_mode != after.st_mode) return "was given another mode";
  if (before.st_uid != after.st_uid || before.st_gid != after.st_gid)
    return "was given another owner";
  if (differ(before.st_mtim, after.st_mtim) || differ(before.st_ctim, after.st_ctim))
    return kRetimed;
  return "";
}

}  // namespace

Result<Snapshot> Snapshot::of(std::vector<Path> roots, Skip skip) {
  Snapshot snapshot;
  snapshot.roots_ = std::move(roots);
  snapshot.skip_ = std::move(skip);
  for (const Path& root : snapshot.roots_) ESC_TRY(snapshot.add(root));
  return snapshot;
}

Status Snapshot::add(const std::string& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0) return is_gone() ? Status() : fail_errno("{}", path);
  files_[path] = status;
  if (!S_ISDIR(status.st_mode)) return {};
  // A run takes several of these, and std::filesystem would double the time of each.
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(path.c_str()), ::closedir);
  if (!listing) return is_gone() ? Status() : fail_errno("{}", path);
  const std::string prefix = path == "/" ? path : path + "/";
  while (const dirent* entry = ::readdir(listing.get())) {
    const std::string_view name = entry->d_name;
    const std::string inner = prefix + entry->d_name;
    if (name != "." && name != ".." && !(skip_ && skip_(inner))) ESC_TRY(add(inner));
  }
  return {};
}

Result<std::vector<FileChange>> Snapshot::changes() const {
  ESC_LET(const Snapshot now, of(roots_, skip_));
  std::vector<FileChange> found;
  for (const auto& [path, before] : files_) {
    const auto after = now.files_.find(path);
    const std::string_view what =
        after == now.files_.end() ? "was removed" : difference(before, after->second);
    if (!what.empty()) found.push_back({path, what});
  }
  for (const auto& [path, status] : now.files_) {
    if (!files_.contains(path)) found.push_back({path, "was made"});
  }
  std::ranges::stable_partition(found, [&](const FileChange& change) {
    return change.what != kRetimed || !S_ISDIR(files_.at(change.path).st_mode);
  });
  return found;
}

}  // namespace esc::host
