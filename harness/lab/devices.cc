#include "harness/lab/devices.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "harness/sys/mounts.h"

namespace esc::lab {
namespace {

constexpr std::string_view kHarmless = "null zero full random urandom tty";
constexpr std::string_view kPassedOn = "kvm net/tun";
constexpr std::string_view kGuestOnly = "vhost-vsock vhost-net fuse mem port kmsg userfaultfd";

}  // namespace

bool is_lab_device(std::string_view name, bool real_root) {
  return sys::has_word(kHarmless, name) || sys::has_word(kPassedOn, name) ||
         (real_root && sys::has_word(kGuestOnly, name));
}

Strings device_names(const Spec& spec) {
  Strings names = sys::split(std::format("{} {} {}", kHarmless, kPassedOn, kGuestOnly));
  std::erase_if(names, [&](const std::string& name) {
    return !is_lab_device(name, spec.real_root) || (name == "kvm" && !spec.kvm) ||
           !sys::exists("/dev/" + name);
  });
  return names;
}

sys::Fd private_device_nodes(const Spec& spec) {
  auto mount = sys::new_filesystem("tmpfs", {{"size", "4k"}, {"mode", "755"}}, MOUNT_ATTR_NOSUID);
  if (!mount) return {};
  for (const std::string& name : device_names(spec)) {
    struct stat status {};
    if (!sys::has_word(kPassedOn, name) || ::stat(("/dev/" + name).c_str(), &status) != 0) continue;
    const Path node = Path(name).filename();
    if (::mknodat(mount->get(), node.c_str(), S_IFCHR, status.st_rdev) == 0) {
      ::fchmodat(mount->get(), node.c_str(), 0666, 0);
    }
  }
  return *std::move(mount);
}

}  // namespace esc::lab
