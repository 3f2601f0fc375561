#include "harness/lab/seal.h"

#include <dirent.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <linux/keyctl.h>
#include <linux/seccomp.h>
#include <net/if.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

#include "harness/lab/devices.h"
#include "harness/lab/lab.h"

namespace esc::lab {
namespace {

namespace fs = std::filesystem;

Result<Strings> live_interfaces() {
  ifaddrs* list = nullptr;
  if (::getifaddrs(&list) != 0) return fail_errno("cannot list interfaces");
  Strings names;
  for (const ifaddrs* at = list; at != nullptr; at = at->ifa_next) {
    // Every namespace is born with the tunnel modules' fallback devices, all down.
    const bool inert =
        (at->ifa_flags & IFF_UP) == 0 &&
        sys::has_word("lo sit0 tunl0 gre0 gretap0 erspan0 ip_vti0 ip6_vti0 ip6tnl0 ip6gre0",
                      at->ifa_name);
    if (!inert) names.emplace_back(at->ifa_name);
  }
  ::freeifaddrs(list);
  return names;
}

Result<std::vector<int>> descriptors() {
  DIR* folder = ::opendir("/proc/self/fd");
  if (folder == nullptr) return fail_errno("cannot list descriptors");
  std::vector<int> open;
  while (const dirent* entry = ::readdir(folder)) {
    const auto fd = sys::parse_number<int>(entry->d_name);
    if (fd && *fd != ::dirfd(folder)) open.push_back(*fd);
  }
  ::closedir(folder);
  return open;
}

Result<Strings> devices() {
  Strings names;
  std::error_code error;
  for (fs::recursive_directory_iterator at("/dev", error), end; !error && at != end;
       at.increment(error)) {
    // A folder's listing gives the type of the mount point, not of what is mounted on it.
    const fs::file_status status = fs::symlink_status(at->path(), error);
    if ((fs::is_character_file(status) || fs::is_block_file(status)) &&
        !sys::within(*at, "/dev/pts")) {
      names.push_back(at->path().lexically_relative("/dev"));
    }
  }
  if (error) return fail("cannot list /dev: {}", error.message());
  return names;
}

}  // namespace

Result<Survey> survey() {
  Survey seen{.pid = ::getpid()};
  ESC_LET(seen.descriptors, descriptors());
  ESC_LET(seen.live_interfaces, live_interfaces());
  ESC_LET(seen.devices, devices());
  ESC_LET(const std::string routes, sys::read_file("/proc/self/net/route"));
  seen.routes = sys::split(routes, "\n").size() - (routes.starts_with("Iface") ? 1 : 0);
  ESC_LET(const std::string mountinfo, sys::read_file("/proc/self/mountinfo"));
  seen.mounts = sys::parse_mountinfo(mountinfo);
  for (char** variable = environ; *variable != nullptr; ++variable)
    seen.environment.emplace_back(*variable);
  seen.is_real_root = ::access("/proc/sys/kernel/core_pattern", W_OK) == 0;
  seen.has_terminal = bool(sys::open_file("/dev/tty", O_RDONLY | O_NONBLOCK));
  seen.has_keys = ::syscall(SYS_keyctl, KEYCTL_READ, KEY_SPEC_SESSION_KEYRING, nullptr, 0) != 0;
  seen.unfiltered = ::prctl(PR_GET_SECCOMP) != SECCOMP_MODE_FILTER;
  return seen;
}

Strings breaches(const Survey& survey, bool real_root) {
  Strings found;
  const auto unless = [&](bool sealed, std::string breach) {
    if (!sealed) found.push_back(std::move(breach));
  };
  unless(survey.pid == 1, "it has no pid namespace of its own");
  for (const std::string& name : survey.live_interfaces)
    unless(false, "it has the interface " + name);
  unless(survey.routes == 0, "it has a route");
  const auto root = std::ranges::find(survey.mounts, "/", &sys::MountEntry::point);
  unless(root != survey.mounts.end() && root->type == "tmpfs", "its root is not its own");
  for (const sys::MountEntry& mount : survey.mounts) {
    const bool own = mount.type == "proc" || mount.type == "devpts" ||
                     (real_root && mount.type == "sysfs") ||
                     (root != survey.mounts.end() && mount.device == root->device);
    unless(own || !mount.writable, mount.point + " is writable");
  }
  for (const std::string& name : survey.devices) {
    unless(is_lab_device(name, real_root), "it has the device /dev/" + name);
  }
  for (const int fd : survey.descriptors)
    unless(fd <= kOutputFd, std::format("it inherited descriptor {}", fd));
  unless(survey.environment.empty(), "it inherited an environment");
  unless(real_root || !survey.is_real_root, "lab root is real root");
  unless(real_root || !survey.unfiltered, "it may open vsock sockets");
  unless(!survey.has_terminal, "it has the caller's terminal");
  unless(!survey.has_keys, "it has the caller's keyring");
  return found;
}

}  // namespace esc::lab
