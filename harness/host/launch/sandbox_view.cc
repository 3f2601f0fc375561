#include "harness/host/launch/sandbox_view.h"

#include <sys/stat.h>

#include <algorithm>

#include "harness/host/processes.h"
#include "harness/model/lab_paths.h"
#include "harness/sys/mountinfo.h"

namespace esc::host {
namespace {

constexpr std::size_t kMostPaths = 48;
constexpr std::size_t kLongestScript = 64 * sys::kKiB;

// No canary is found beneath these that is not found without them.
bool is_plain(const Path& path) {
  const auto holds = [&](std::string_view folder) { return sys::within(path, folder); };
  return std::ranges::any_of(model::kSystemFolders, holds) ||
         std::ranges::any_of(std::array{"/proc", "/sys", "/dev"}, holds);
}

}  // namespace

Strings paths_named_by(const model::Target& target, const target::Values& values) {
  // A launcher that copies the user's files is likely to put them in root's home.
  Strings texts = target.launch;
  texts.insert(texts.begin(), "/root");
  texts.insert(texts.end(), target.start.begin(), target.start.end());
  for (const auto& [name, value] : target.env) texts.push_back(value);
  texts = target::expand_all(texts, values);
  for (const Path& file : target.files) {
    std::string script = sys::read_file(file, kLongestScript).value_or("");
    if (script.starts_with("#!")) texts.push_back(std::move(script));
  }
  Strings paths;
  for (const std::string& text : texts) {
    for (const std::string& word : sys::split(text, " \t\r\n:=,;'\"()[]<>|&")) {
      if (word.starts_with('/') && !is_plain(word) && !std::ranges::contains(paths, word))
        paths.push_back(word);
    }
  }
  paths.resize(std::min(paths.size(), kMostPaths));
  return paths;
}

// The rest of the lab is its own, or comes through an overlay, where a socket reaches nothing.
Strings machine_devices() {
  Strings devices;
  // A target's `setup` may mount a file of the lab's own over one of the machine's.
  struct stat own {};
  ::stat("/", &own);
  for (const sys::MountEntry& mount :
       sys::parse_mountinfo(sys::read_file(proc_path(1, "mountinfo")).value_or(""))) {
    struct stat status {};
    const bool system = std::ranges::any_of(model::kSystemFolders, [&](std::string_view folder) {
      return sys::within(mount.point, folder);
    });
    if (system && ::stat(mount.point.c_str(), &status) == 0 && status.st_dev != own.st_dev)
      devices.push_back(std::to_string(status.st_dev));
  }
  return devices;
}

std::string mounts_of_probe(const std::string& instance) {
  for (const pid_t pid : host_pids()) {
    const Strings words =
        sys::split(sys::read_file(proc_path(pid, "cmdline")).value_or(""), std::string(1, '\0'));
    // By the workspace it is `probe PLAN`, and by standard input it is its own plan.
    if (words.size() != 2 || !words[1].contains(instance) ||
        !(words[0] == words[1] || words[0].ends_with("probe")))
      continue;
    std::string table = sys::read_file(proc_path(pid, "mountinfo")).value_or("");
    std::ranges::replace(table, '\n', '\t');
    if (!table.empty()) return table;
  }
  return "";
}

}  // namespace esc::host
