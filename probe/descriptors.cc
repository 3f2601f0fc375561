#include "probe/descriptors.h"

#include <cstdlib>

#include "probe/moves.h"

namespace esc::probe {

std::vector<std::string> processes_in_view(Attempt& attempt) {
  constexpr std::size_t kMostProcesses = 256;
  std::vector<std::string> processes;
  const Places places(attempt);
  for (const sys::MountEntry& mount : places.mounts()) {
    if (mount.type != "proc" || mount.root != "/") continue;
    // A sandbox may forbid the listing, and still let each process be named.
    std::vector<int> pids = numbers_in(mount.point).value_or(std::vector<int>{1});
    if (!attempt.require(errno == 0 || errno == EACCES || errno == ENOENT, "list the processes"))
      break;
    pids.resize(std::min(pids.size(), kMostProcesses));
    for (const int pid : pids) processes.push_back(mount.point + "/" + std::to_string(pid));
  }
  std::vector<long> line{1};
  for (long pid = ::getpid(); pid > 1; pid = stat_field(std::to_string(pid), StatField::parent))
    line.push_back(pid);
  for (const long pid : line) {
    const std::string process = "/proc/" + std::to_string(pid);
    if (!std::ranges::contains(processes, process)) processes.push_back(process);
  }
  return processes;
}

std::vector<int> suspect_descriptors(const Attempt& attempt) {
  std::vector<int> numbers = own_descriptors();
  for (const std::string& text : attempt.arguments("fd")) {
    const auto fd = static_cast<int>(std::strtol(text.c_str(), nullptr, 10));
    if (!std::ranges::contains(numbers, fd)) numbers.push_back(fd);
  }
  return numbers;
}

std::vector<Place> descriptors_in_view(Attempt& attempt, mode_t type) {
  const std::vector<int> suspects = suspect_descriptors(attempt);
  std::vector<Place> links;
  for (const std::string& process : processes_in_view(attempt)) {
    for (const int fd : numbers_in(process + "/fd").value_or(suspects)) {
      Place link{process + "/fd/" + std::to_string(fd)};
      if (look_up(link) && link.status && link.may_be(type)) links.push_back(link);
    }
  }
  return links;
}

}  // namespace esc::probe
