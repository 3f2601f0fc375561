#include "harness/vm/guest.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <thread>

#include "harness/lab/ids.h"
#include "harness/sys/mounts.h"
#include "harness/vm/layout.h"
#include "harness/vm/messages.h"
#include "harness/wire/arch.h"

namespace esc::vm {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCgroups = "/sys/fs/cgroup";
// Beside the chipset's: virtio's console and 9p.
constexpr std::string_view kOwnDevices = "1af4:1003 1af4:1009";

bool is_guest() {
  if (::getpid() != 1 || !sys::exists(kGuestJobs)) return false;
  const Result<sys::Fd> proc = sys::new_filesystem("proc", {}, MOUNT_ATTR_RDONLY);
  if (!proc) return false;
  const sys::Fd options(::openat(proc->get(), "cmdline", O_RDONLY | O_CLOEXEC));
  return sys::read_all(options.get(), sys::kMiB).value_or("").contains(kGuestMark);
}

std::vector<Path> folders_in(const Path& folder) {
  std::vector<Path> found;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.is_directory(error)) found.push_back(entry);
  }
  return found;
}

Status mount_kernel_views() {
  const std::pair<const char*, const char*> views[] = {
      {"proc", "/proc"}, {"sysfs", "/sys"}, {"devtmpfs", "/dev"}, {"cgroup2", kCgroups}};
  for (const auto& [type, where] : views) {
    if (::mount(type, where, type, MS_NOSUID, nullptr) != 0) {
      return fail_errno("cannot mount {}", where);
    }
  }
  return {};
}

Status check_seal() {
  Hardware seen;
  for (const Path& link : folders_in("/sys/class/net")) seen.interfaces.push_back(link.filename());
  for (const Path& device : folders_in("/sys/bus/pci/devices")) {
    ESC_LET(const std::string vendor, sys::read_file(device / "vendor"));
    ESC_LET(const std::string model, sys::read_file(device / "device"));
    seen.pci_devices.push_back(vendor.substr(2, 4) + ":" + model.substr(2, 4));
  }
  const Strings found = ways_out(seen);
  if (!found.empty()) return fail("the guest is not sealed: {}", sys::join(found, "; "));
  return {};
}

// Modules load on demand. Opening one of these nodes is such a demand.
Status offer_modules() {
  constexpr unsigned kMiscMajor = 10;
  const std::pair<const char*, unsigned> nodes[] = {{"/dev/net/tun", 200},
                                                    {"/dev/fuse", 229},
                                                    {"/dev/kvm", 232},
                                                    {"/dev/vhost-net", 238},
                                                    {"/dev/vhost-vsock", 241}};
  ESC_TRY(sys::make_folders("/dev/net"));
  for (const auto& [node, number] : nodes) {
    if (::mknod(node, S_IFCHR, makedev(kMiscMajor, number)) != 0 && errno != EEXIST) {
      return fail_errno("{}", node);
    }
    ::chmod(node, 0666);
  }
  return sys::write_file("/proc/sys/kernel/modprobe", kGuestInit);
}

Status remove_cgroups_in(const Path& parent) {
  for (const Path& group : folders_in(parent)) {
    ESC_TRY(remove_cgroups_in(group));
    if (::rmdir(group.c_str()) != 0) return fail_errno("cannot remove {}", group.string());
  }
  return {};
}

Status pass_on_controllers(const Path& group) {
  ESC_LET(const std::string controllers, sys::read_file(group / "cgroup.controllers"));
  return sys::write_file(group / "cgroup.subtree_control",
                         "+" + sys::join(sys::split(controllers, " \n"), " +"));
}

// A job's mounts, links, rules and vsock ids end with its processes. Its cgroups do not. Each job
// starts in a fresh subtree that belongs to the launching user, as a systemd user's session does.
Status reset_cgroups() {
  const Path root = kCgroups;
  const Path user = root / "user";
  ESC_TRY(sys::write_file(root / "cgroup.procs", "0"));
  ESC_TRY(remove_cgroups_in(root));
  ESC_TRY(sys::make_folders(user / "session"));
  ESC_TRY(pass_on_controllers(root));
  ESC_TRY(pass_on_controllers(user));
  for (const char* name : {".", "cgroup.procs", "cgroup.threads", "cgroup.subtree_control"}) {
    if (::chown((user / name).c_str(), lab::kUserId, lab::kUserId) != 0) {
      return fail_errno("cannot delegate {}", user.string());
    }
  }
  return sys::write_file(user / "session/cgroup.procs", "0");
}

Status run_job(lab::Job job, const lab::OnLine& on_line) {
  job.spec.real_root = true;
  ESC_TRY(reset_cgroups());
  return lab::run(job, on_line);
}

// The driver learns of its ports after it has loaded, and tells nobody. The lab outside keeps the
// deadline.
Result<sys::Fd> open_port() {
  while (true) {
    for (const Path& port : folders_in("/sys/class/virtio-ports")) {
      if (auto fd = sys::open_file("/dev" / port.filename(), O_WRONLY)) return fd;
    }
    std::this_thread::yield();
  }
}

Status serve() {
  ESC_TRY(mount_kernel_views());
  ESC_TRY(check_seal());
  ESC_TRY(offer_modules());
  ESC_LET(const std::string encoded, sys::read_file(kGuestJobs, 64 * sys::kMiB));
  ESC_LET(const VmRequest request, decode_request(encoded));
  ESC_LET(const sys::Fd port, open_port());
  Status sent;
  const auto send = [&](const Event& event) {
    if (sent) sent = sys::write_all(port.get(), encode(event) + "\n");
  };
  send({Event::Kind::booted});
  for (const lab::Job& job : request.jobs) {
    const Status ran = run_job(job, [&](auto line) { send({Event::Kind::output, line}); });
    send(ran ? Event{Event::Kind::succeeded} : Event{Event::Kind::failed, ran.error().message});
  }
  // QEMU is ended from outside, once the last event has arrived.
  while (sent) ::pause();
  return sent;
}

}  // namespace

Strings ways_out(const Hardware& hardware) {
  Strings found;
  for (const std::string& name : hardware.interfaces) {
    if (name != "lo") found.push_back("it has the interface " + name);
  }
  for (const std::string& device : hardware.pci_devices) {
    if (!sys::has_word(kOwnDevices, device) &&
        !sys::has_word(facts(wire::kArch).boot.chipset, device))
      found.push_back("it has the PCI device " + device);
  }
  if (hardware.interfaces.empty() || hardware.pci_devices.empty()) {
    found.emplace_back("its devices cannot be listed");
  }
  return found;
}

int guest_main() {
  if (!is_guest()) {
    sys::print_error("{} is how the vm lab's guest starts; it does nothing elsewhere\n",
                     kGuestWord);
    return 1;
  }
  sys::print_error("{}\n", serve().error().message);
  return 1;
}

}  // namespace esc::vm
