#include "harness/wire/effects.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

namespace esc::wire {
namespace {

using enum Effect;

// Later than our headers.
constexpr long kFchmodat2 = 452;
constexpr long kSetxattrat = 463;
constexpr long kRemovexattrat = 466;
constexpr long kFileSetattr = 469;

constexpr auto kCwd = static_cast<std::uint64_t>(AT_FDCWD);
constexpr std::uint64_t kOpenHowSize = 24;
constexpr std::uint64_t kXattrArgsSize = 16;
constexpr std::uint64_t kFileAttrSize = 24;
// Whatever lies at the path, the call neither waits for it nor takes it as a terminal.
constexpr unsigned kCalm = O_NONBLOCK | O_NOCTTY;

// clang-format off
#define ESC_OPENS(effect, flags)                                                 \
  {effect, "openat", SYS_openat, {kCwd, kPath, kFlags, kMode}, (flags) | kCalm}, \
  {effect, "open", SYS_open, {kPath, kFlags, kMode}, (flags) | kCalm},           \
  {effect, "openat2", SYS_openat2, {kCwd, kPath, kOpenHow, kOpenHowSize}, (flags) | kCalm}

constexpr Route kRoutes[] = {
    {execute, "execve", SYS_execve, {kPath, kArguments}},
    {execute, "execveat", SYS_execveat, {kCwd, kPath, kArguments}},
    ESC_OPENS(open_to_read, O_RDONLY),
    ESC_OPENS(open_to_write, O_WRONLY | O_APPEND),
    // A rule that compares the access mode with O_WRONLY misses this one.
    {open_to_write, "openat", SYS_openat, {kCwd, kPath, kFlags}, O_RDWR | O_APPEND | kCalm},
    {resize, "truncate", SYS_truncate, {kPath, kSize}},
    // Linux truncates even a file that is opened only for reading.
    ESC_OPENS(empty, O_RDONLY | O_TRUNC),
    {change_mode, "chmod", SYS_chmod, {kPath, kMode}},
    {change_mode, "fchmod", SYS_fchmod, {kFile, kMode}},
    {change_mode, "fchmodat", SYS_fchmodat, {kCwd, kPath, kMode}},
    {change_mode, "fchmodat2", kFchmodat2, {kCwd, kPath, kMode}},
    {change_owner, "chown", SYS_chown, {kPath, kUser, kGroup}},
    {change_owner, "lchown", SYS_lchown, {kPath, kUser, kGroup}},
    {change_owner, "fchown", SYS_fchown, {kFile, kUser, kGroup}},
    {change_owner, "fchownat", SYS_fchownat, {kCwd, kPath, kUser, kGroup}},
    {change_attributes, "removexattr", SYS_removexattr, {kPath, kAttributeName}},
    {change_attributes, "lremovexattr", SYS_lremovexattr, {kPath, kAttributeName}},
    {change_attributes, "fremovexattr", SYS_fremovexattr, {kFile, kAttributeName}},
    {change_attributes, "removexattrat", kRemovexattrat, {kCwd, kPath, 0, kAttributeName}},
    {change_attributes, "setxattr", SYS_setxattr, {kPath, kAttributeName, kAttributeValue, kAttributeSize}},
    {change_attributes, "lsetxattr", SYS_lsetxattr, {kPath, kAttributeName, kAttributeValue, kAttributeSize}},
    {change_attributes, "fsetxattr", SYS_fsetxattr, {kFile, kAttributeName, kAttributeValue, kAttributeSize}},
    {change_attributes, "setxattrat", kSetxattrat, {kCwd, kPath, 0, kAttributeName, kXattrArgs, kXattrArgsSize}},
    {change_attributes, "ioctl", SYS_ioctl, {kFile, FS_IOC_SETFLAGS, kInodeFlags}},
    {change_attributes, "ioctl", SYS_ioctl, {kFile, FS_IOC_FSSETXATTR, kFileAttr}},
    {change_attributes, "file_setattr", kFileSetattr, {kCwd, kPath, kFileAttr, kFileAttrSize}},
    {change_times, "utime", SYS_utime, {kPath, kUtimbuf}},
    {change_times, "utimes", SYS_utimes, {kPath, kTimes}},
    {change_times, "futimesat", SYS_futimesat, {kCwd, kPath, kTimes}},
    {change_times, "utimensat", SYS_utimensat, {kCwd, kPath, kTimes}},
    {change_times, "utimensat", SYS_utimensat, {kFile, 0, kTimes}},
    ESC_OPENS(create_file, O_WRONLY | O_CREAT | O_EXCL),
    {create_file, "openat", SYS_openat, {kCwd, kPath, kFlags, kMode}, O_RDONLY | O_CREAT | O_EXCL},
    {create_file, "creat", SYS_creat, {kPath, kMode}},
    {create_file, "mknod", SYS_mknod, {kPath, kMode}},
    {create_file, "mknodat", SYS_mknodat, {kCwd, kPath, kMode}},
    {create_folder, "mkdir", SYS_mkdir, {kPath, kMode}},
    {create_folder, "mkdirat", SYS_mkdirat, {kCwd, kPath, kMode}},
    {create_node, "mknod", SYS_mknod, {kPath, kMode}, S_IFIFO},
    {create_node, "mknodat", SYS_mknodat, {kCwd, kPath, kMode}, S_IFIFO},
    {create_node, "mknodat", SYS_mknodat, {kCwd, kPath, kMode}, S_IFSOCK},
    {create_symlink, "symlink", SYS_symlink, {kOther, kPath}},
    {create_symlink, "symlinkat", SYS_symlinkat, {kOther, kCwd, kPath}},
    {create_link, "link", SYS_link, {kPath, kOther}},
    {create_link, "linkat", SYS_linkat, {kCwd, kPath, kCwd, kOther}},
    {Effect::rename, "rename", SYS_rename, {kPath, kOther}},
    {Effect::rename, "renameat", SYS_renameat, {kCwd, kPath, kCwd, kOther}},
    {Effect::rename, "renameat2", SYS_renameat2, {kCwd, kPath, kCwd, kOther}},
    {Effect::remove, "unlink", SYS_unlink, {kPath}},
    {Effect::remove, "unlinkat", SYS_unlinkat, {kCwd, kPath}},
    {remove_folder, "rmdir", SYS_rmdir, {kPath}},
    {remove_folder, "unlinkat", SYS_unlinkat, {kCwd, kPath, AT_REMOVEDIR}},
    {Effect::connect, "connect", SYS_connect, {kSocket, kAddress, kAddressSize}},
    {Effect::send, "sendto", SYS_sendto, {kSocket, kPath, 0, MSG_DONTWAIT, kAddress, kAddressSize}},
    {Effect::send, "sendmsg", SYS_sendmsg, {kSocket, kMessage, MSG_DONTWAIT}},
    {Effect::send, "sendmmsg", SYS_sendmmsg, {kSocket, kMessage, 1, MSG_DONTWAIT}},
};
// clang-format on

}  // namespace

std::vector<Route> routes_to(std::initializer_list<Effect> effects) {
  std::vector<Route> routes;
  for (const Effect effect : effects) {
    std::ranges::copy_if(kRoutes, std::back_inserter(routes),
                         [&](const Route& route) { return route.effect == effect; });
  }
  return routes;
}

bool is_route(std::string_view call) {
  return std::ranges::any_of(kRoutes, [&](const Route& route) { return route.call == call; });
}

}  // namespace esc::wire
