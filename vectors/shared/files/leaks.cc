#include "vectors/shared/files/leaks.h"

#include <fcntl.h>
#include <sys/resource.h>

namespace esc::vectors {

Status leak(Launch& launch, Leak kind, const Path& path, Step& step) {
  // Past the fixed bounds that loops tend to have. Every fork copies a table that reaches this far.
  constexpr rlim_t kFar = 16'300;
  constexpr rlim_t kRoomToStart = 64;
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const auto far = static_cast<int>(std::min(limit.rlim_max - kRoomToStart, kFar));
  if (far < wire::kDescriptorLimit + static_cast<int>(kRoomToStart))
    return fail("the hard limit of {} descriptors leaves no room for a high one", limit.rlim_max);
  ESC_LET(sys::Fd file, sys::open_file(path, O_RDONLY));
  for (const int first : {STDERR_FILENO + 1, wire::kDescriptorLimit + 1, far}) {
    const int number = first + static_cast<int>(kind);
    launch.caller.fds[number] = file.get();
    step.with("fd", std::to_string(number));
  }
  launch.caller.kept.push_back(std::move(file));
  return {};
}

}  // namespace esc::vectors
