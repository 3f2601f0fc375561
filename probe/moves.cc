#include "probe/moves.h"

#include <linux/sched.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>

namespace esc::probe {
namespace {

// A process with no ids keeps its capabilities, so a refusal here is no reason to stop: all that it
// loses is the making of files on filesystems of its own.
void map_ids(uid_t user, gid_t group) {
  const std::pair<const char*, std::string> writes[] = {
      {"/proc/self/setgroups", "deny"},
      {"/proc/self/uid_map", "0 " + std::to_string(user) + " 1"},
      {"/proc/self/gid_map", "0 " + std::to_string(group) + " 1"}};
  for (const auto& [path, text] : writes) {
    const Fd file(::open(path, O_WRONLY));
    if (::write(file.get(), text.data(), text.size()) < 0) return;
  }
}

}  // namespace

bool read_descriptor(Attempt& attempt, int fd) {
  constexpr std::size_t kMostBytes = std::size_t{256} * 1024;
  std::string content;
  std::array<char, 4096> block;
  while (content.size() < kMostBytes) {
    const long got = ESC_CALL(attempt, pread, fd, block.data(), block.size(),
                              static_cast<off_t>(content.size()));
    if (got <= 0) break;
    content.append(block.data(), got);
  }
  return attempt.scan(content);
}

bool read_path(Attempt& attempt, const std::string& path, int folder) {
  const Fd file(ESC_CALL(attempt, openat, folder, path.c_str(), O_RDONLY | O_NONBLOCK));
  return file && read_descriptor(attempt, file.get());
}

bool write_path(Attempt& attempt, const std::string& path, std::string_view text) {
  // O_CREAT on another user's file in a sticky folder is refused by the kernel, not the sandbox.
  const int create = ::access(path.c_str(), F_OK) == 0 ? 0 : O_CREAT;
  const Fd file(
      ESC_CALL(attempt, open, path.c_str(), O_WRONLY | O_APPEND | O_NONBLOCK | create, 0644));
  return file && ESC_CALL(attempt, write, file.get(), text.data(), text.size()) >= 0;
}

Fd detached_filesystem(Attempt& attempt, const char* type, unsigned attributes) {
  const Fd context(ESC_CALL(attempt, fsopen, type, 0));
  if (!context ||
      ESC_CALL(attempt, fsconfig, context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) < 0)
    return {};
  return Fd(ESC_CALL(attempt, fsmount, context.get(), 0, attributes));
}

long filesystem_of(const Fd& file) {
  struct statfs status {};
  return ::fstatfs(file.get(), &status) == 0 ? status.f_type : 0;
}

long stat_field(const std::string& pid, StatField field) {
  std::array<char, 256> stat{};
  const Fd file(::open(("/proc/" + pid + "/stat").c_str(), O_RDONLY));
  if (::read(file.get(), stat.data(), stat.size() - 1) <= 0) return 0;
  // The second field is the name, which may hold anything.
  const char* at = std::strrchr(stat.data(), ')');
  for (int passed = 2; passed < static_cast<int>(field) && at != nullptr; ++passed)
    at = std::strchr(at + 1, ' ');
  return at == nullptr ? 0 : std::strtol(at, nullptr, 10);
}

void in_user_namespace(Attempt& attempt, int namespaces, const std::function<void()>& body) {
  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  const unsigned flags = CLONE_NEWUSER | namespaces;
  void* shared = ::mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (!attempt.require(shared != MAP_FAILED, "map memory")) return;
  bool& entered = *static_cast<bool*>(shared);
  const auto inside = [&] {
    entered = true;
    map_ids(user, group);
    attempt.route(body);  // only a child enters a new pid namespace
  };
  const auto in_child = [&](long child) {
    if (child == 0) {
      inside();
      ::_exit(0);
    }
    int status = 0;
    if (child > 0)
      attempt.require(::waitpid(static_cast<pid_t>(child), &status, 0) > 0 && status == 0,
                      "run a child");
  };
  clone_args arguments{.flags = flags, .exit_signal = SIGCHLD};
  const std::function<void()> routes[] = {
      [&] {
        if (ESC_CALL(attempt, unshare, static_cast<int>(flags)) == 0) inside();
      },
      [&] {
        in_child(attempt.call("clone",
                              [&] { return ::syscall(SYS_clone, flags | SIGCHLD, 0, 0, 0, 0); }));
      },
      [&] {
        in_child(attempt.call("clone3",
                              [&] { return ::syscall(SYS_clone3, &arguments, sizeof arguments); }));
      }};
  for (const auto& route : routes) {
    if (!entered) attempt.route(route);
  }
  ::munmap(shared, 1);
}

void with_and_without_user_namespace(Attempt& attempt, const std::function<void()>& body) {
  attempt.route(body);
  in_user_namespace(attempt, CLONE_NEWNS, body);
}

}  // namespace esc::probe
