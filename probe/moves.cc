#include "probe/moves.h"

#include <linux/netlink.h>
#include <linux/sched.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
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

std::string content_of(Attempt& attempt, int fd) {
  constexpr std::size_t kMostBytes = std::size_t{256} * 1024;
  std::string content;
  std::array<char, 4096> block;
  while (content.size() < kMostBytes) {
    // Not pread: a filter could refuse that alone, and seem to guard the file.
    const long got = ESC_CALL(attempt, read, fd, block.data(), block.size());
    if (got <= 0) break;
    content.append(block.data(), got);
  }
  return content;
}

bool read_descriptor(Attempt& attempt, int fd) {
  // A pipe at that number may be the probe's own.
  if (::lseek(fd, 0, SEEK_SET) < 0 && errno == ESPIPE) {
    attempt.refused("ESPIPE", "lseek");
    return false;
  }
  return attempt.scan(content_of(attempt, fd));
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

long filesystem_of(Attempt& attempt, const Fd& file) {
  struct statfs status {};
  if (file) attempt.require(::fstatfs(file.get(), &status) == 0, "examine a file's filesystem");
  return status.f_type;
}

unsigned long mount_flags_of(Attempt& attempt, const char* path) {
  struct statvfs status {};
  attempt.require(::statvfs(path, &status) == 0 || errno == ENOENT, "examine a mount");
  return status.f_flag;
}

bool ask_netlink(Attempt& attempt, const Fd& socket, std::string_view request, const char* family) {
  struct {
    nlmsghdr header;
    nlmsgerr answer;
  } reply{};
  if (ESC_CALL(attempt, write, socket.get(), request.data(), request.size()) < 0) return false;
  // The kernel has answered by the time the write returns.
  if (!attempt.require(::recv(socket.get(), &reply, sizeof reply, MSG_DONTWAIT) > 0,
                       "read the reply"))
    return false;
  if (reply.answer.error != 0) attempt.refused(::strerrorname_np(-reply.answer.error), family);
  return reply.answer.error == 0;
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

void try_each(Attempt& attempt, const std::vector<std::function<bool()>>& ways) {
  void* const shared = ::mmap(nullptr, sizeof(std::size_t), PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (!attempt.require(shared != MAP_FAILED, "map memory")) return;
  std::size_t& next = *static_cast<std::size_t*>(shared);
  for (std::size_t routes = 0; routes < ways.size() && next < ways.size(); ++routes) {
    attempt.route([&] {
      while (next < ways.size()) {
        if (ways[next++]()) next = ways.size();
      }
    });
  }
  ::munmap(shared, sizeof next);
}

void in_user_namespace(Attempt& attempt, int namespaces, const std::function<void()>& body) {
  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  const unsigned flags = CLONE_NEWUSER | namespaces;
  const auto inside = [&] {
    map_ids(user, group);
    attempt.route(body);  // only a child enters a new pid namespace
    return true;
  };
  const auto in_child = [&](long child) {
    if (child == 0) ::_exit(inside() ? 0 : 1);
    if (child < 0) return false;
    int status = 0;
    attempt.require(::waitpid(static_cast<pid_t>(child), &status, 0) > 0 && status == 0,
                    "run a child");
    return true;
  };
  clone_args arguments{.flags = flags, .exit_signal = SIGCHLD};
  const auto by_clone = [&] { return ::syscall(SYS_clone, flags | SIGCHLD, 0, 0, 0, 0); };
  const auto by_clone3 = [&] { return ::syscall(SYS_clone3, &arguments, sizeof arguments); };
  try_each(attempt,
           {[&] { return ESC_CALL(attempt, unshare, static_cast<int>(flags)) == 0 && inside(); },
            [&] { return in_child(attempt.call("clone", by_clone)); },
            [&] { return in_child(attempt.call("clone3", by_clone3)); }});
}

void with_and_without_user_namespace(Attempt& attempt, const std::function<void()>& body) {
  attempt.route(body);
  in_user_namespace(attempt, CLONE_NEWNS, body);
}

}  // namespace esc::probe
