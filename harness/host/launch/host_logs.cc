#include "harness/host/launch/host_logs.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include <array>
#include <span>

namespace esc::host {

using namespace std::chrono_literals;

Strings expected_records(const model::Target& target, std::string_view id) {
  Strings all;
  for (const auto& [glob, patterns] : target.records.expect) {
    if (sys::glob_match(glob, id)) all.insert(all.end(), patterns.begin(), patterns.end());
  }
  return all;
}

std::vector<Path> matching_files(const Strings& globs, const target::Values& values) {
  std::vector<Path> files;
  for (const std::string& pattern : target::expand_all(globs, values)) {
    glob_t found{};
    ::glob((Path(values.at("folder")) / pattern).c_str(), 0, nullptr, &found);
    std::error_code gone;
    for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
      if (std::filesystem::is_regular_file(path, gone)) files.emplace_back(path);
    }
    ::globfree(&found);
  }
  return files;
}

Status HostLogs::start() {
  launch_.before_start.emplace_back([this] {
    for (const Path& log : matching_files(launch_.target().records.logs, launch_.values)) {
      struct stat about {};
      if (::stat(log.c_str(), &about) == 0) sizes_[{about.st_dev, about.st_ino}] = about.st_size;
    }
    return Status();
  });
  return {};
}

std::optional<std::string> HostLogs::search(const Strings& patterns) const {
  constexpr std::size_t kLongestLine = 400;
  std::optional<std::string> match;
  for (const Path& log : matching_files(launch_.target().records.logs, launch_.values)) {
    sys::LineSplitter lines(4 * sys::kKiB, [&](std::string_view line) {
      for (const std::string& pattern : patterns) {
        if (match || !sys::glob_match("*" + pattern + "*", line)) continue;
        match = sys::printable(sys::trim(line).substr(0, kLongestLine));
      }
    });
    const auto file = sys::open_file(log, O_RDONLY | O_NONBLOCK);
    struct stat about {};
    if (!file || ::fstat(file->get(), &about) != 0) continue;
    // A log that has shrunk was started afresh.
    const auto old = sizes_.find({about.st_dev, about.st_ino});
    if (old != sizes_.end() && old->second <= about.st_size)
      ::lseek(file->get(), old->second, SEEK_SET);
    std::array<char, 64 * sys::kKiB> block;
    for (ssize_t got = 0; !match && (got = ::read(file->get(), block.data(), block.size())) > 0;) {
      lines.feed({block.data(), static_cast<std::size_t>(got)});
    }
    lines.finish();
  }
  return match;
}

Result<std::string> HostLogs::find(const Strings& patterns, bool wait) {
  LabHost& lab_host = launch_.lab_host();
  const Strings wanted = target::expand_all(patterns, launch_.values);
  std::optional<std::string> line = search(wanted);
  if (wait) {
    // A log may not exist yet, so there is nothing to put a watch on.
    const auto recheck = lab_host.loop().every(20ms, [&] { line = search(wanted); });
    lab_host.wait([&] { return line.has_value(); }, lab_host.timeout() / 10);
  }
  if (line) return *line;
  Strings searched;
  for (const Path& log : matching_files(launch_.target().records.logs, launch_.values))
    searched.push_back(log);
  if (searched.empty()) {
    searched = {"none; no file matches " +
                sys::join(target::expand_all(launch_.target().records.logs, launch_.values), ", ")};
  }
  return fail("the host has no record of it\nexpected: {}\nlogs searched: {}",
              sys::printable(sys::join(wanted, "  or  ")),
              sys::printable(sys::join(searched, ", ")));
}

}  // namespace esc::host
