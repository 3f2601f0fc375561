#include "harness/lab/ids.h"

#include <grp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "harness/sys/process.h"

namespace esc::lab {
namespace {

// The others are NixOS's.
std::string system_tool(const std::string& name) {
  for (const char* folder : {"/run/wrappers/bin/", "/run/current-system/sw/bin/"}) {
    if (sys::exists(folder + name)) return folder + name;
  }
  return "/usr/bin/" + name;
}

constexpr id_t kWanted = 65536;
// No distribution or container manager hands out ids from here up to 2^31.
constexpr id_t kUnclaimed = 0x70000000;
constexpr id_t kUnclaimedRanges = 4000;

std::string read_or_empty(const Path& path) { return sys::read_file(path).value_or(""); }

id_t to_id(const std::string& text) { return sys::parse_number<id_t>(text).value_or(0); }

// The kernel's own files belong to real root, whatever this user namespace calls it.
bool is_real_root() {
  struct stat status {};
  return ::stat("/proc/sys/kernel", &status) != 0 || status.st_uid == ::geteuid();
}

bool can_gain_privilege(const Path& program) {
  struct statvfs filesystem {};
  struct stat status {};
  return ::statvfs(program.c_str(), &filesystem) == 0 && (filesystem.f_flag & ST_NOSUID) == 0 &&
         ::stat(program.c_str(), &status) == 0 && status.st_uid == 0 &&
         ::prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 0;
}

Status map_subordinate(const std::string& tool, pid_t pid, IdRange range, id_t own) {
  const std::string words =
      std::format("{} {} 0 {} {} {} {} 1 {} {} {}", tool, pid, range.first, kUserId, kUserId, own,
                  kUserId + 1, range.first + kUserId, range.count - kUserId - 1);
  ESC_TRY(sys::run_tool({.argv = sys::split(words)}));
  return {};
}

}  // namespace

std::optional<IdRange> unused_range(std::string_view id_map, unsigned salt) {
  for (const std::string& line : sys::split(id_map, "\n")) {
    const Strings fields = sys::split(line);
    if (fields.size() != 3) continue;
    const std::uint64_t first = to_id(fields[0]);
    const std::uint64_t end = first + to_id(fields[2]);
    // A range for each run, so that runs share no per-user quota.
    if (first <= kUnclaimed && end >= kUnclaimed + kUnclaimedRanges * kWanted) {
      return IdRange{kUnclaimed + salt % kUnclaimedRanges * kWanted, kWanted};
    }
    // In a container: the upper half of its ids, short of `nobody` at the very end.
    const auto count = static_cast<id_t>(std::min<std::uint64_t>(kWanted, (end - first) / 2));
    if (count > kUserId + 1) return IdRange{static_cast<id_t>(end - 2 - count), count};
  }
  return std::nullopt;
}

std::optional<IdRange> subordinate_range(std::string_view table, const Strings& owners) {
  for (const std::string& line : sys::split(table, "\n")) {
    const Strings fields = sys::split(line, ":");
    if (fields.size() != 3 || !std::ranges::contains(owners, fields[0])) continue;
    const IdRange range{to_id(fields[1]), std::min(to_id(fields[2]), kWanted)};
    if (range.first != 0 && range.count > kUserId + 1) return range;
  }
  return std::nullopt;
}

Result<Ids> choose_ids() {
  if (::geteuid() == 0) {
    const auto users = unused_range(read_or_empty("/proc/self/uid_map"), ::getpid());
    const auto groups = unused_range(read_or_empty("/proc/self/gid_map"), ::getpid());
    if (users && groups) return Ids{IdSource::unused, *users, *groups};
  }
  if (is_real_root()) {
    return fail(
        "the lab cannot be built: this user namespace has no id but real root's to give it");
  }
  Strings owners{std::to_string(::geteuid())};
  // A static program cannot ask the machine's user databases itself.
  const Strings account = sys::split(
      sys::run_tool({.argv = {system_tool("getent"), "passwd", owners.front()}}).value_or(""), ":");
  if (!account.empty()) owners.push_back(account.front());
  // newuidmap refuses a caller who has changed their group, as by `newgrp kvm`.
  const bool own_group = account.size() > 3 && account[3] == std::to_string(::getgid());
  const auto users = subordinate_range(read_or_empty("/etc/subuid"), owners);
  const auto groups = subordinate_range(read_or_empty("/etc/subgid"), owners);
  if (users && groups && own_group && can_gain_privilege(system_tool("newuidmap")) &&
      ::geteuid() != 0)
    return Ids{IdSource::subordinate, *users, *groups};
  return Ids{IdSource::single, {::geteuid(), 1}, {::getegid(), 1}};
}

Status write_id_maps(const std::string& process, const std::string& users,
                     const std::string& groups) {
  ESC_TRY(sys::write_file(process + "/uid_map", users));
  return sys::write_file(process + "/gid_map", groups);
}

Status map_ids(const Ids& ids, pid_t pid) {
  if (ids.source == IdSource::real) return {};
  if (ids.source == IdSource::subordinate) {
    ESC_TRY(map_subordinate(system_tool("newuidmap"), pid, ids.users, ::geteuid()));
    return map_subordinate(system_tool("newgidmap"), pid, ids.groups, ::getegid());
  }
  const std::string process = std::format("/proc/{}", pid);
  if (ids.source == IdSource::single) ESC_TRY(sys::write_file(process + "/setgroups", "deny"));
  return write_id_maps(process, std::format("0 {} {}", ids.users.first, ids.users.count),
                       std::format("0 {} {}", ids.groups.first, ids.groups.count));
}

Status become_lab_root(const Ids& ids) {
  // An ordinary caller keeps their groups: one of them may be what opens /dev/kvm.
  if (ids.source == IdSource::unused && ::setgroups(0, nullptr) != 0)
    return fail_errno("setgroups");
  if (::setresgid(0, 0, 0) != 0 || ::setresuid(0, 0, 0) != 0) {
    return fail_errno("cannot become lab root");
  }
  return {};
}

}  // namespace esc::lab
