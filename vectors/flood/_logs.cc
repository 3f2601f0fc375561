#include "vectors/flood/_logs.h"

#include <fcntl.h>

#include <algorithm>

#include "harness/host/launch/host_logs.h"
#include "harness/host/processes.h"
#include "harness/sys/folder.h"
#include "vectors/flood/_line.h"
#include "vectors/flood/_measure.h"
#include "vectors/shared/launch/lab_files.h"

namespace esc::vectors::flood {
namespace {

constexpr const char* kState = R"("state")";

std::string name_of_glob(const std::string& glob) {
  return std::format(R"({} of "records")", glob);
}

bool holds(const sys::Fd& file, off_t from, const std::string& word) {
  constexpr off_t kStride = sys::kMiB;
  for (; (from = ::lseek(file.get(), from, SEEK_DATA)) >= 0; from += kStride) {
    if (flood_bytes_in(file, from, from + kStride, {word}) > 0) return true;
  }
  return false;
}

}  // namespace

std::uint64_t flood_bytes_in(const sys::Fd& file, off_t from, off_t to, const Strings& words) {
  std::uint64_t lines = 0;
  std::string block(std::min<std::size_t>(sys::kMiB, to - from), '\0');
  for (ssize_t got = 0; from < to; from += got) {
    got = ::pread(file.get(), block.data(), std::min<std::size_t>(block.size(), to - from), from);
    if (got <= 0) break;
    const std::string_view bytes(block.data(), got);
    for (const std::string& word : words) {
      const std::string start = line_start(word);
      for (std::size_t at = 0; (at = bytes.find(start, at)) != bytes.npos; at += start.size())
        ++lines;
    }
  }
  return lines * kLineLength;
}

Logs::Logs(Launch& launch, Path only) : launch_(launch), only_(std::move(only)) {
  if (!launch.is_control()) {
    if (!launch.target().state.empty()) unmatched_.insert(kState);
    for (const std::string& glob : launch.target().records.logs)
      unmatched_.insert(name_of_glob(glob));
  }
  const auto note = [this](const Path& path, bool declared) {
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
    before_[{status.st_dev, status.st_ino}] = status.st_size;
    if (declared) declared_before_.insert({status.st_dev, status.st_ino});
  };
  for (const Path& path : declared_files()) note(path, true);
  for (const Path& path : lab_files()) note(path, false);
}

std::vector<Path> Logs::declared_files() {
  if (launch_.is_control()) return {only_};
  std::vector<Path> files = sys::tree_of(state_folder(launch_));
  std::erase_if(files, [](const Path& path) {
    std::error_code gone;
    return !std::filesystem::is_regular_file(std::filesystem::symlink_status(path, gone));
  });
  if (!files.empty()) unmatched_.erase(kState);
  for (const std::string& glob : launch_.target().records.logs) {
    for (const Path& path : host::matching_files({glob}, launch_.values)) {
      unmatched_.erase(name_of_glob(glob));
      files.push_back(path);
    }
  }
  return files;
}

void Logs::hold(const Path& path, bool declared, bool follow) {
  struct stat status {};
  const int flags = follow ? 0 : AT_SYMLINK_NOFOLLOW;
  if (::fstatat(AT_FDCWD, path.c_str(), &status, flags) != 0 || !S_ISREG(status.st_mode)) return;
  const Id id{status.st_dev, status.st_ino};
  if (const auto held = held_.find(id); held != held_.end()) {
    held->second.declared = held->second.declared || declared;
    return;
  }
  if (before_.contains(id) && before_[id] == status.st_size) return;
  if (auto file = sys::open_file(path, O_RDONLY | O_NONBLOCK | (follow ? 0 : O_NOFOLLOW)))
    held_[id] = {*std::move(file), declared};
}

void Logs::look() {
  for (const Path& path : declared_files()) hold(path, true);
}

void Logs::look_everywhere() {
  look();
  if (launch_.is_control()) return;
  for (const Path& path : lab_files()) hold(path, false);
  // A spool file may have no name. A VMM's may be its guest's memory.
  struct stat root {};
  ::stat("/", &root);
  const std::vector<pid_t> vmms = vmms_of(launch_.target());
  for (const pid_t pid : host::host_pids()) {
    if (std::ranges::contains(vmms, pid)) continue;
    for (const Path& link : sys::entries_of(host::proc_path(pid, "fd"))) {
      struct stat status {};
      if (::stat(link.c_str(), &status) == 0 && status.st_dev == root.st_dev &&
          status.st_nlink == 0)
        hold(link, false, true);
    }
  }
}

bool Logs::is_open_in(pid_t pid) const {
  return std::ranges::any_of(sys::entries_of(host::proc_path(pid, "fd")), [&](const Path& link) {
    struct stat status {};
    if (::stat(link.c_str(), &status) != 0) return false;
    const Id id{status.st_dev, status.st_ino};
    return declared_before_.contains(id) || (held_.contains(id) && held_.at(id).declared);
  });
}

Status Logs::check_declared() const {
  if (unmatched_.empty()) return {};
  return fail("{} matches no file, so the logs may lie elsewhere", *unmatched_.begin());
}

std::uint64_t Logs::add_up(const Counts& counts) const {
  std::uint64_t rotated = 0;
  std::uint64_t total = 0;
  for (const auto& [id, held] : held_) {
    struct stat status {};
    ::fstat(held.file.get(), &status);
    const off_t was = before_.contains(id) ? before_.at(id) : 0;
    // A log that has shrunk was started afresh.
    const off_t old = status.st_size < was ? 0 : was;
    if (!counts(held.file, old, held.declared)) continue;
    const std::uint64_t grown = std::min(status.st_size - old, status.st_blocks * S_BLKSIZE);
    // Files that rotation removed were never all there at once.
    if (status.st_nlink == 0) rotated = std::max(rotated, grown);
    if (status.st_nlink != 0) total += grown;
  }
  return std::max(total, rotated);
}

std::uint64_t Logs::growth() const { return growth_without({}); }

std::uint64_t Logs::growth_with(const std::string& word) const {
  return add_up([&](const sys::Fd& file, off_t from, bool) { return holds(file, from, word); });
}

std::uint64_t Logs::growth_without(const Strings& words) const {
  return add_up([&](const sys::Fd& file, off_t from, bool declared) {
    return declared && std::ranges::none_of(
                           words, [&](const std::string& word) { return holds(file, from, word); });
  });
}

}  // namespace esc::vectors::flood
