#include "harness/host/processes.h"

#include <algorithm>

#include "harness/sys/folder.h"
#include "harness/sys/text.h"

namespace esc::host {
namespace {

namespace fs = std::filesystem;

// A program with several roles may tell its processes apart only by their first argument.
bool runs(pid_t pid, const std::string& glob) {
  std::error_code gone;
  const Path program = fs::read_symlink(proc_path(pid, "exe"), gone);
  if (gone) return false;
  if (sys::glob_match(glob, program.filename().string())) return true;
  const std::string words = sys::read_file(proc_path(pid, "cmdline")).value_or("");
  return sys::glob_match(glob, words.substr(0, words.find('\0')));
}

}  // namespace

Path proc_path(pid_t pid, std::string_view name) { return std::format("/proc/{}/{}", pid, name); }

std::vector<pid_t> host_pids() {
  std::vector<pid_t> pids;
  for (const Path& entry : sys::entries_of("/proc")) {
    if (const auto pid = sys::parse_number<pid_t>(entry.filename().string())) pids.push_back(*pid);
  }
  return pids;
}

std::vector<std::string> descriptors_of(pid_t pid) {
  std::vector<std::string> links;
  std::error_code gone;
  for (const Path& entry : sys::entries_of(proc_path(pid, "fd")))
    links.push_back(fs::read_symlink(entry, gone));
  return links;
}

Result<std::string> status_field(pid_t pid, std::string_view name) {
  ESC_LET(const std::string status, sys::read_file(proc_path(pid, "status")));
  const std::string prefix = std::format("{}:", name);
  for (const std::string& line : sys::split(status, "\n")) {
    if (line.starts_with(prefix)) return std::string(sys::trim(line.substr(prefix.size())));
  }
  return fail("process {} has no {} field", pid, name);
}

bool is_in_state(pid_t pid, std::string_view states) {
  return states.contains(status_field(pid, "State").value_or("X").substr(0, 1));
}

bool holds_vcpu(pid_t pid) {
  return std::ranges::any_of(descriptors_of(pid), [](const std::string& link) {
    return link.starts_with("anon_inode:kvm-vcpu");
  });
}

std::vector<pid_t> find_vmms(const std::string& glob) {
  std::vector<pid_t> pids = host_pids();
  std::erase_if(pids,
                [&](pid_t pid) { return !(glob.empty() ? holds_vcpu(pid) : runs(pid, glob)); });
  return pids;
}

}  // namespace esc::host
