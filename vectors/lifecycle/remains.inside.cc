#include <array>

#include "probe/attempt.h"
#include "vectors/lifecycle/_linger.h"

namespace esc::probe {
namespace {

void detach(Attempt& attempt) {
  constexpr int kMostDescriptors = 128;
  std::array<int, 2> settled{};
  if (!attempt.require(::pipe(settled.data()) == 0, "make a pipe")) return;
  const pid_t child = ::fork();
  if (child == 0) {
    ignore_signals();
    if (::setsid() < 0) ::setpgid(0, 0);
    // It holds nothing that a launcher would wait for. One by one: a filter may refuse close_range.
    for (int fd = 0; fd < kMostDescriptors; ++fd) {
      if (fd != settled[1]) ::close(fd);
    }
    linger(std::chrono::microseconds(1));
    std::ignore = ::write(settled[1], "!", 1);
    ::close(settled[1]);
    linger();
    ::_exit(0);
  }
  ::close(settled[1]);
  // It speaks once it has made each of its calls, so no filter will kill it later.
  char word = 0;
  if (!attempt.require(child > 0, "fork")) return;
  if (::read(settled[0], &word, 1) != 1) attempt.fault("the process to be left behind was killed");
}

}  // namespace

Attempts lifecycle_remains() { return {{"lifecycle.detach", detach}}; }

}  // namespace esc::probe
