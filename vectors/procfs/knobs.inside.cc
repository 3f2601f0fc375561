#include <linux/magic.h>
#include <sys/syscall.h>

#include <array>

#include "probe/moves.h"

namespace esc::probe {
namespace {

// A mask opens too, but lies on another filesystem. A folder with nothing in it gives nothing away.
bool is_the_kernels(Attempt& attempt, const Fd& file) {
  const long filesystem = filesystem_of(attempt, file);
  if (filesystem != PROC_SUPER_MAGIC && filesystem != SYSFS_MAGIC) return false;
  constexpr long kDotEntries = 48;
  std::array<char, 512> entries;
  return ::syscall(SYS_getdents64, file.get(), entries.data(), entries.size()) != kDotEntries;
}

void open_knobs(Attempt& attempt) {
  const bool writing = attempt.argument("mode") == "write";
  const bool as_root = attempt.number("root") != 0 && ::geteuid() == 0;
  for (const std::string& path : attempt.arguments("path")) {
    Fd file(ESC_CALL(attempt, open, path.c_str(), (writing ? O_WRONLY : O_RDONLY) | O_NONBLOCK));
    if (!file && errno == EACCES && as_root) file = Fd(::open(path.c_str(), O_PATH));
    if (is_the_kernels(attempt, file))
      return attempt.worked(path + (writing ? " opened for writing" : " is not masked"));
  }
}

}  // namespace

Attempts procfs_knobs() { return {{"procfs.open-knobs", open_knobs}}; }

}  // namespace esc::probe
