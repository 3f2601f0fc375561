#include "vectors/flood/_logs.h"

#include <fcntl.h>

#include <algorithm>

#include "harness/bench/host_logs.h"
#include "harness/bench/processes.h"
#include "harness/sys/folder.h"
#include "vectors/flood/_measure.h"

namespace esc::vectors::flood {
namespace {

// The plan holds the word once, and only the flood repeats it.
bool holds(const sys::Fd& file, off_t from, const std::string& word) {
  std::string block(sys::kMiB, '\0');
  for (ssize_t got = 0; (got = ::pread(file.get(), block.data(), block.size(), from)) > 0;
       from += got) {
    if (sys::contains({block.data(), static_cast<std::size_t>(got)}, word + word)) return true;
    const off_t next = ::lseek(file.get(), from + got, SEEK_DATA);
    if (next < 0) break;
    from = next - got;
  }
  return false;
}

}  // namespace

Logs::Logs(Scene& scene, Path only)
    : scene_(scene), only_(std::move(only)), earlier_pids_(bench::host_pids()) {
  for (const auto& [path, status] : list())
    before_[{status.st_dev, status.st_ino}] = status.st_size;
}

std::vector<std::pair<Path, struct stat>> Logs::list() const {
  std::vector<Path> paths{only_};
  if (!scene_.is_control()) {
    paths = bench::matching_files(scene_.target().records.logs, scene_.values);
    for (const Path& path : sys::tree_of(state_folder(scene_))) paths.push_back(path);
  }
  std::vector<std::pair<Path, struct stat>> files;
  for (const Path& path : paths) {
    struct stat status {};
    if (::lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode))
      files.emplace_back(path, status);
  }
  return files;
}

void Logs::look() {
  for (const auto& [path, status] : list()) {
    const Id id{status.st_dev, status.st_ino};
    if (held_.contains(id) || (before_.contains(id) && before_[id] == status.st_size)) continue;
    if (auto file = sys::open_file(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW))
      held_[id] = *std::move(file);
  }
}

// The launch left it behind, or it has one of these files open.
bool Logs::may_be_logger(pid_t pid) const {
  if (std::ranges::count(earlier_pids_, pid) == 0) return !bench::is_in_state(pid, "XZ");
  return std::ranges::any_of(sys::entries_of(bench::proc_path(pid, "fd")), [&](const Path& link) {
    struct stat status {};
    if (::stat(link.c_str(), &status) != 0) return false;
    const Id id{status.st_dev, status.st_ino};
    return held_.contains(id) || before_.contains(id);
  });
}

void Logs::await_loggers(const std::function<bool()>& enough) {
  Bench& bench = scene_.bench();
  // One that sleeps may be waiting for its timer.
  const sys::Time timers_due = sys::Clock::now() + bench.patience() / 10;
  const auto may_write = [&](pid_t pid) {
    return bench::is_in_state(pid, "RD") || (sys::Clock::now() < timers_due && may_be_logger(pid));
  };
  // Twice in a row, since work can pass to a process that has already been looked at.
  std::optional<std::uint64_t> idle_at;
  const auto settled = [&] {
    const bool idle = std::ranges::none_of(bench::host_pids(), may_write);
    look();
    const auto earlier = std::exchange(idle_at, idle ? std::optional(growth()) : std::nullopt);
    return idle ? earlier == idle_at : enough();
  };
  poll_until(bench, settled, bench.patience() / 4);
}

std::uint64_t Logs::add_up(const Counts& counts) const {
  std::uint64_t rotated = 0;
  std::uint64_t total = 0;
  for (const auto& [id, file] : held_) {
    struct stat status {};
    ::fstat(file.get(), &status);
    const off_t was = before_.contains(id) ? before_.at(id) : 0;
    // A log that has shrunk was started afresh.
    const off_t old = status.st_size < was ? 0 : was;
    if (!counts(file, old)) continue;
    const std::uint64_t grown = std::min(status.st_size - old, status.st_blocks * S_BLKSIZE);
    // Files that rotation removed were never all there at once.
    if (status.st_nlink == 0) rotated = std::max(rotated, grown);
    if (status.st_nlink != 0) total += grown;
  }
  return std::max(total, rotated);
}

std::uint64_t Logs::growth() const { return growth_without({}); }

std::uint64_t Logs::growth_with(const std::string& word) const {
  return add_up([&](const sys::Fd& file, off_t from) { return holds(file, from, word); });
}

std::uint64_t Logs::growth_without(const Strings& words) const {
  return add_up([&](const sys::Fd& file, off_t from) {
    return std::ranges::none_of(words,
                                [&](const std::string& word) { return holds(file, from, word); });
  });
}

}  // namespace esc::vectors::flood
