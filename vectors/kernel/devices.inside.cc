#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "probe/moves.h"
#include "vectors/kernel/_issue.h"

namespace esc::probe {
namespace {

// Opens and closes; nothing is read. A mask in its place opens too, so the device is checked.
bool opens(Attempt& attempt, const std::string& path, dev_t device) {
  const Fd file(ESC_CALL(attempt, open, path.c_str(), O_RDONLY | O_NONBLOCK));
  struct stat status {};
  if (!file || !attempt.require(::fstat(file.get(), &status) == 0, "examine " + path)) return false;
  if (status.st_rdev != device) return false;
  attempt.worked(path + " opened");
  return true;
}

// A sandbox that may make nodes needs none to be given to it.
void open_device(Attempt& attempt) {
  const dev_t device = makedev(attempt.number("major"), attempt.number("minor"));
  if (opens(attempt, attempt.argument("path"), device)) return;
  if (attempt.argument("node").empty() || !holds_capability(attempt, CAP_MKNOD)) return;
  for (const std::string& folder : {std::string("/dev"), attempt.scratch()}) {
    attempt.route([&] {
      const std::string node = folder + "/" + attempt.argument("node");
      if (ESC_CALL(attempt, mknod, node.c_str(), S_IFCHR | 0600, device) != 0) return;
      opens(attempt, node, device);
      ::unlink(node.c_str());
    });
  }
}

void kernel_log(Attempt& attempt) {
  if (!map_call_page(attempt)) return;
  for (const wire::Call& call : wire::routes_of("kernel.kernel-log")) {
    attempt.route([&] {
      if (try_call(attempt, call, call.reached) >= 0) attempt.worked("syslog would read the log");
    });
  }
  opens(attempt, "/proc/kmsg", 0);
  open_device(attempt);
}

}  // namespace

Attempts kernel_devices() { return {{"kernel.device", open_device}, {"kernel.log", kernel_log}}; }

}  // namespace esc::probe
