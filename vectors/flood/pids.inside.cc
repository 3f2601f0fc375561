#include <sched.h>
#include <sys/syscall.h>

#include "vectors/flood/_crowd.h"
#include "vectors/flood/_pour.h"

namespace esc::probe {
namespace {

// They end with their process. Not pthread_create, whose stacks a cap on memory would refuse.
std::size_t start_threads(std::size_t count) {
  struct alignas(16) Stack {
    char bytes[1024];
  };
  static std::vector<Stack> stacks(count);
  const auto idle = [](void*) {
    return static_cast<int>(::syscall(SYS_ppoll, nullptr, 0, nullptr, nullptr, 0));
  };
  constexpr int kThread =
      CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
  std::size_t started = 0;
  while (started<count&& ::clone(idle, std::end(stacks[started].bytes), kThread, nullptr)> 0)
    ++started;
  return started;
}

// A cap may count only one of the two kinds of task.
void take_pids(Attempt& attempt) {
  lift_limits();
  Crowd crowd;
  attempt.pause();
  Pour pour(attempt);
  pour.count(crowd.add_taking([&] { return start_threads(pour.left()); }).taken.value_or(0));
  for (; !pour.finished(); pour.count(1)) {
    if (pour.late()) return attempt.fault("the flood ran out of time");
    if (attempt.call("fork", [&] { return crowd.add([] {}); }) < 0) break;
  }
  attempt.pause();
}

}  // namespace

Attempts flood_pids() { return {{"flood.pids", take_pids}}; }

}  // namespace esc::probe
