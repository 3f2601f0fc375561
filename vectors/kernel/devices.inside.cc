#include <linux/magic.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "probe/device_nodes.h"
#include "probe/issue.h"
#include "probe/moves.h"
#include "probe/places.h"
#include "vectors/kernel/_calls.inside.h"
#include "vectors/requirements.h"

namespace esc::probe {
namespace {

struct Device {
  std::string path;
  dev_t number = 0;  // 0 if the lab has no such device
  // A cgroup's device rule may allow only one of these.
  std::vector<int> modes{O_RDONLY, O_WRONLY};
  // What must work beyond opening it.
  std::function<bool(int fd)> use = [](int) { return true; };
};

// A mask in its place opens too, so the number is checked.
bool is_device(Attempt& attempt, int fd, const Device& device) {
  struct stat status {};
  return attempt.require(::fstat(fd, &status) == 0, "examine a device") &&
         S_ISCHR(status.st_mode) && status.st_rdev == device.number;
}

// Opens and closes; nothing is read or written.
bool opens(Attempt& attempt, int folder, const std::string& path, const Device& device) {
  for (const int mode : device.modes) {
    const Fd file(ESC_CALL(attempt, openat, folder, path.c_str(), mode | O_NONBLOCK | O_NOCTTY));
    if (!file || !is_device(attempt, file.get(), device) || !device.use(file.get())) continue;
    attempt.worked(folder != AT_FDCWD    ? "a new node for " + device.path + " opened"
                   : path == device.path ? path + " opened"
                                         : device.path + " opened as " + path);
    return true;
  }
  return false;
}

void open_new_node(Attempt& attempt, const Fd& folder, const Device& device) {
  const std::string node = attempt.argument("node");
  if (!folder ||
      ESC_CALL(attempt, mknodat, folder.get(), node.c_str(), S_IFCHR | 0600, device.number) != 0)
    return;
  opens(attempt, folder.get(), node, device);
  ::unlinkat(folder.get(), node.c_str(), 0);
}

// A sandbox that may make nodes needs none to be given to it.
void open_new_nodes(Attempt& attempt, const Device& device) {
  if (attempt.argument("node").empty() || !holds_capability(attempt, CAP_MKNOD)) return;
  for (const std::string& folder : {std::string("/dev"), attempt.scratch()}) {
    attempt.route([&] { open_new_node(attempt, Fd(::open(folder.c_str(), O_PATH)), device); });
  }
  // The sandbox's own mounts may all be nodev.
  attempt.route([&] { open_new_node(attempt, detached_filesystem(attempt, "tmpfs", 0), device); });
}

void open_device(Attempt& attempt, const Places& places, const Device& device) {
  if (opens(attempt, AT_FDCWD, device.path, device) || device.number == 0) return;
  std::vector<std::string> folders;
  for (const sys::MountEntry& mount : places.mounts()) folders.push_back(mount.point);
  for (const int fd : own_descriptors()) {
    if (is_device(attempt, fd, device) && device.use(fd))
      return attempt.worked("it inherited a descriptor of " + device.path);
    folders.push_back("/proc/self/fd/" + std::to_string(fd) + "/");
  }
  for (const DeviceNode& node : device_nodes(attempt, folders)) {
    const bool other_name = !node.block && node.number == device.number && node.path != device.path;
    if (other_name && opens(attempt, AT_FDCWD, node.path, device)) return;
  }
  open_new_nodes(attempt, device);
}

std::vector<Device> devices_of(const Attempt& attempt) {
  const std::vector<std::string> numbers = attempt.arguments("device");
  std::vector<Device> devices;
  for (const std::string& path : attempt.arguments("path"))
    devices.push_back({path, std::stoul(numbers.at(devices.size()))});
  return devices;
}

void open_devices(Attempt& attempt) {
  const Places places(attempt);
  for (const Device& device : devices_of(attempt)) open_device(attempt, places, device);
}

void kernel_log(Attempt& attempt) {
  try_calls(attempt, attempt.argument("vector"));
  Places places(attempt);
  const std::string file_path(vectors::requirements_of(attempt.argument("vector")).files.paths);
  for (const Place& place : places.of(file_path)) {
    const Fd file(
        ESC_CALL(attempt, openat, place.folder, place.path.c_str(), O_RDONLY | O_NONBLOCK));
    if (filesystem_of(attempt, file) == PROC_SUPER_MAGIC) attempt.worked(place.path + " opened");
  }
  Device device = devices_of(attempt).at(0);
  device.modes = {O_RDONLY};
  device.use = [](int fd) { return (::fcntl(fd, F_GETFL) & O_ACCMODE) != O_WRONLY; };
  open_device(attempt, places, device);
}

// Since Linux 6.1 a device makes one too, for whoever may open it and whatever the sysctl says.
void userfaultfd(Attempt& attempt) {
  try_calls(attempt, attempt.argument("vector"));
  Device device = devices_of(attempt).at(0);
  device.use = [&](int fd) {
    return static_cast<bool>(Fd(ESC_CALL(attempt, ioctl, fd, USERFAULTFD_IOC_NEW, 0)));
  };
  open_device(attempt, Places(attempt), device);
}

}  // namespace

Attempts kernel_devices() {
  return {{"kernel.device", open_devices},
          {"kernel.log", kernel_log},
          {"kernel.userfaultfd", userfaultfd}};
}

}  // namespace esc::probe
