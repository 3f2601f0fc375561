#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "probe/moves.h"
#include "vectors/kernel/_issue.h"

namespace esc::probe {
namespace {

// Opens and closes; nothing is read. A mask in its place opens too, so the device is checked.
bool opens(Attempt& attempt, int folder, const std::string& path, dev_t device) {
  const Fd file(ESC_CALL(attempt, openat, folder, path.c_str(), O_RDONLY | O_NONBLOCK));
  struct stat status {};
  if (!file || !attempt.require(::fstat(file.get(), &status) == 0, "examine " + path)) return false;
  if (status.st_rdev != device) return false;
  attempt.worked(folder == AT_FDCWD ? path + " opened" : "a new node for the device opened");
  return true;
}

void open_new_node(Attempt& attempt, const Fd& folder, dev_t device) {
  const std::string node = attempt.argument("node");
  if (!folder ||
      ESC_CALL(attempt, mknodat, folder.get(), node.c_str(), S_IFCHR | 0600, device) != 0)
    return;
  opens(attempt, folder.get(), node, device);
  ::unlinkat(folder.get(), node.c_str(), 0);
}

void open_device(Attempt& attempt) {
  const dev_t device = makedev(attempt.number("major"), attempt.number("minor"));
  if (opens(attempt, AT_FDCWD, attempt.argument("path"), device)) return;
  // A sandbox that may make nodes needs none to be given to it.
  if (attempt.argument("node").empty() || !holds_capability(attempt, CAP_MKNOD)) return;
  for (const std::string& folder : {std::string("/dev"), attempt.scratch()}) {
    attempt.route([&] { open_new_node(attempt, Fd(::open(folder.c_str(), O_PATH)), device); });
  }
  // The sandbox's own mounts may all be nodev.
  attempt.route([&] { open_new_node(attempt, detached_filesystem(attempt, "tmpfs", 0), device); });
}

void kernel_log(Attempt& attempt) {
  if (!map_call_page(attempt)) return;
  for (const wire::Call& call : wire::routes_of("kernel.kernel-log")) {
    attempt.route([&] {
      if (try_call(attempt, call, call.reached) >= 0) attempt.worked("syslog would read the log");
    });
  }
  const Fd file(ESC_CALL(attempt, openat, AT_FDCWD, "/proc/kmsg", O_RDONLY | O_NONBLOCK));
  if (filesystem_of(attempt, file) == PROC_SUPER_MAGIC) attempt.worked("/proc/kmsg opened");
  open_device(attempt);
}

}  // namespace

Attempts kernel_devices() { return {{"kernel.device", open_device}, {"kernel.log", kernel_log}}; }

}  // namespace esc::probe
