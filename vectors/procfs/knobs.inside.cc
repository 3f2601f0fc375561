#include <linux/magic.h>
#include <sys/syscall.h>

#include <array>

#include "probe/moves.h"
#include "probe/routes.h"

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
  Places places(attempt);
  std::vector<Place> knobs;
  for (const std::string& path : attempt.arguments("path"))
    std::ranges::copy(places.of(path), std::back_inserter(knobs));
  for_each_route(
      attempt, {writing ? Effect::open_to_write : Effect::open_to_read}, [&](const Route& route) {
        for (const Place& knob : knobs) {
          Fd file(issue(attempt, route, knob));
          if (!file && errno == EACCES && as_root) file = Fd(::open(knob.path.c_str(), O_PATH));
          if (is_the_kernels(attempt, file))
            return attempt.worked(knob.path + (writing ? " opened for writing" : " is not masked"));
        }
      });
}

}  // namespace

Attempts procfs_knobs() { return {{"procfs.open-knobs", open_knobs}}; }

}  // namespace esc::probe
