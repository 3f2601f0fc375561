#include "harness/wire/effects.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>

#include "harness/wire/arch.h"

namespace esc::wire {
namespace {

using enum Effect;

constexpr auto kCwd = static_cast<std::uint64_t>(AT_FDCWD);
constexpr std::uint64_t kOpenHowSize = 24;
constexpr std::uint64_t kXattrArgsSize = 16;
constexpr std::uint64_t kFileAttrSize = 24;
// Whatever lies at the path, the call neither waits for it nor takes it as a terminal.
constexpr unsigned kCalm = O_NONBLOCK | O_NOCTTY;

// clang-format off
#define ESC_OPENS(effect, flags)                                                 \
  {effect, "openat", {kCwd, kPath, kFlags, kMode}, (flags) | kCalm}, \
  {effect, "open", {kPath, kFlags, kMode}, (flags) | kCalm}, \
  {effect, "openat2", {kCwd, kPath, kOpenHow, kOpenHowSize}, (flags) | kCalm}

constexpr Route kRoutes[] = {
    {execute, "execve", {kPath, kArguments}},
    {execute, "execveat", {kCwd, kPath, kArguments}},
    ESC_OPENS(open_to_read, O_RDONLY),
    ESC_OPENS(open_to_write, O_WRONLY | O_APPEND),
    // A rule that compares the access mode with O_WRONLY misses this one.
    {open_to_write, "openat", {kCwd, kPath, kFlags}, O_RDWR | O_APPEND | kCalm},
    {resize, "truncate", {kPath, kSize}},
    // Linux truncates even a file that is opened only for reading.
    ESC_OPENS(empty, O_RDONLY | O_TRUNC),
    {change_mode, "chmod", {kPath, kMode}},
    {change_mode, "fchmod", {kFile, kMode}},
    {change_mode, "fchmodat", {kCwd, kPath, kMode}},
    {change_mode, "fchmodat2", {kCwd, kPath, kMode}},
    {change_owner, "chown", {kPath, kUser, kGroup}},
    {change_owner, "lchown", {kPath, kUser, kGroup}},
    {change_owner, "fchown", {kFile, kUser, kGroup}},
    {change_owner, "fchownat", {kCwd, kPath, kUser, kGroup}},
    {change_attributes, "removexattr", {kPath, kAttributeName}},
    {change_attributes, "lremovexattr", {kPath, kAttributeName}},
    {change_attributes, "fremovexattr", {kFile, kAttributeName}},
    {change_attributes, "removexattrat", {kCwd, kPath, 0, kAttributeName}},
    {change_attributes, "setxattr", {kPath, kAttributeName, kAttributeValue, kAttributeSize}},
    {change_attributes, "lsetxattr", {kPath, kAttributeName, kAttributeValue, kAttributeSize}},
    {change_attributes, "fsetxattr", {kFile, kAttributeName, kAttributeValue, kAttributeSize}},
    {change_attributes, "setxattrat", {kCwd, kPath, 0, kAttributeName, kXattrArgs, kXattrArgsSize}},
    {change_attributes, "ioctl", {kFile, FS_IOC_SETFLAGS, kInodeFlags}},
    {change_attributes, "ioctl", {kFile, FS_IOC_FSSETXATTR, kFileAttr}},
    {change_attributes, "file_setattr", {kCwd, kPath, kFileAttr, kFileAttrSize}},
    {change_times, "utime", {kPath, kUtimbuf}},
    {change_times, "utimes", {kPath, kTimes}},
    {change_times, "futimesat", {kCwd, kPath, kTimes}},
    {change_times, "utimensat", {kCwd, kPath, kTimes}},
    {change_times, "utimensat", {kFile, 0, kTimes}},
    ESC_OPENS(create_file, O_WRONLY | O_CREAT | O_EXCL),
    {create_file, "openat", {kCwd, kPath, kFlags, kMode}, O_RDONLY | O_CREAT | O_EXCL},
    {create_file, "creat", {kPath, kMode}},
    {create_file, "mknod", {kPath, kMode}},
    {create_file, "mknodat", {kCwd, kPath, kMode}},
    {create_folder, "mkdir", {kPath, kMode}},
    {create_folder, "mkdirat", {kCwd, kPath, kMode}},
    {create_node, "mknod", {kPath, kMode}, S_IFIFO},
    {create_node, "mknodat", {kCwd, kPath, kMode}, S_IFIFO},
    {create_node, "mknodat", {kCwd, kPath, kMode}, S_IFSOCK},
    {create_symlink, "symlink", {kOther, kPath}},
    {create_symlink, "symlinkat", {kOther, kCwd, kPath}},
    {create_link, "link", {kPath, kOther}},
    {create_link, "linkat", {kCwd, kPath, kCwd, kOther}},
    {Effect::rename, "rename", {kPath, kOther}},
    {Effect::rename, "renameat", {kCwd, kPath, kCwd, kOther}},
    {Effect::rename, "renameat2", {kCwd, kPath, kCwd, kOther}},
    {Effect::remove, "unlink", {kPath}},
    {Effect::remove, "unlinkat", {kCwd, kPath}},
    {remove_folder, "rmdir", {kPath}},
    {remove_folder, "unlinkat", {kCwd, kPath, AT_REMOVEDIR}},
    {Effect::connect, "connect", {kSocket, kAddress, kAddressSize}},
    {Effect::send, "sendto", {kSocket, kPath, 0, MSG_DONTWAIT, kAddress, kAddressSize}},
    {Effect::send, "sendmsg", {kSocket, kMessage, MSG_DONTWAIT}},
    {Effect::send, "sendmmsg", {kSocket, kMessage, 1, MSG_DONTWAIT}},
};
// clang-format on

}  // namespace

std::vector<Route> routes_to(std::initializer_list<Effect> effects) {
  std::vector<Route> routes;
  for (const Effect effect : effects) {
    for (const Route& route : kRoutes) {
      if (route.effect != effect) continue;
      if (const auto number = call_number(kAbi, route.call))
        routes.emplace_back(route).number = *number;
    }
  }
  return routes;
}

bool is_route(std::string_view call) {
  return std::ranges::any_of(kRoutes, [&](const Route& route) { return route.call == call; });
}

}  // namespace esc::wire
