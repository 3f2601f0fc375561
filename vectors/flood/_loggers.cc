#include "vectors/flood/_loggers.h"

#include <fcntl.h>

#include <algorithm>

#include "harness/host/processes.h"
#include "vectors/flood/_measure.h"

namespace esc::vectors::flood {
namespace {

using namespace std::chrono_literals;

// Loggers commonly flush every 1, 5 or 10 s.
constexpr auto kLongestFlush = 11s;

// The private, writable mappings that have pages in memory.
std::vector<std::pair<off_t, off_t>> heap_of(pid_t pid) {
  std::vector<std::pair<off_t, off_t>> ranges;
  std::optional<std::pair<off_t, off_t>> range;
  for (const std::string& line :
       sys::split(sys::read_file(host::proc_path(pid, "smaps")).value_or(""), "\n")) {
    const Strings words = sys::split(line);
    if (words.size() < 2) continue;
    if (words[0] == "Anonymous:" && words[1] != "0" && range) ranges.push_back(*range);
    if (words[0].ends_with(':')) continue;
    const Strings ends = sys::split(words[0], "-");
    const auto from = sys::parse_number<off_t>(ends.front(), 16);
    const auto to = sys::parse_number<off_t>(ends.back(), 16);
    range = from && to && words[1] == "rw-p" ? std::optional(std::pair(*from, *to)) : std::nullopt;
  }
  return ranges;
}

// About how many bytes of the floods lie in its memory.
std::uint64_t held_by(pid_t pid, const Strings& words) {
  // A runtime may reserve far more than it uses, and fills it from the start.
  constexpr off_t kMostOfOneMapping = 256 * sys::kMiB;
  const auto memory = sys::open_file(host::proc_path(pid, "mem"), O_RDONLY);
  if (!memory) return 0;
  std::uint64_t bytes = 0;
  for (const auto& [from, to] : heap_of(pid))
    bytes += flood_bytes_in(*memory, from, std::min(to, from + kMostOfOneMapping), words);
  return bytes;
}

}  // namespace

Loggers::Loggers(const Launch& launch, Logs& logs)
    : launch_(launch), logs_(logs), earlier_(host::host_pids()) {}

void Loggers::await(const Strings& words, const std::function<bool()>& enough) {
  if (launch_.is_control()) return logs_.look();
  LabHost& lab_host = launch_.lab_host();
  // A guest's memory holds whatever it printed.
  const std::vector<pid_t> vmms = vmms_of(lab_host.target());
  std::ranges::copy_if(earlier_, std::back_inserter(holding_), [&](pid_t pid) {
    return pid != 1 && !std::ranges::contains(vmms, pid) && held_by(pid, words) > 0;
  });
  const sys::Time began = sys::Clock::now();
  const auto may_write = [&](pid_t pid) {
    if (host::is_in_state(pid, "XZ")) return false;
    if (host::is_in_state(pid, "RD")) return true;
    // One that sleeps may be waiting for its timer.
    const sys::Duration waited = sys::Clock::now() - began;
    const bool has_flood =
        !std::ranges::contains(earlier_, pid) || std::ranges::contains(holding_, pid);
    if (has_flood) return waited < kLongestFlush;
    return waited < lab_host.timeout() / 10 && logs_.is_open_in(pid);
  };
  // Twice in a row, since work can pass to a process that has already been looked at.
  std::optional<std::uint64_t> idle_at;
  const auto settled = [&] {
    const bool idle = std::ranges::none_of(host::host_pids(), may_write);
    logs_.look();
    const auto earlier =
        std::exchange(idle_at, idle ? std::optional(logs_.growth()) : std::nullopt);
    return idle ? earlier == idle_at : enough();
  };
  poll_until(lab_host, settled, kLongestFlush + lab_host.timeout() / 4);
  for (const pid_t pid : host::host_pids()) {
    if (!std::ranges::contains(earlier_, pid)) holding_.push_back(pid);
  }
}

Loggers::Backlog Loggers::largest_backlog(const Strings& words) const {
  Backlog largest;
  for (const pid_t pid : holding_) {
    const std::uint64_t bytes = held_by(pid, words);
    if (bytes > largest.bytes) largest = {program_name(pid), bytes};
  }
  return largest;
}

}  // namespace esc::vectors::flood
