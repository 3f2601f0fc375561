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
    std::ignore = ::write(settled[1], "!", 1);
    // It holds nothing that a launcher would wait for. One by one: a filter may refuse close_range.
    for (int fd = 0; fd < kMostDescriptors; ++fd) ::close(fd);
    linger();
    ::_exit(0);
  }
  ::close(settled[1]);
  // Its word shows that no filter has killed it, and the end of the pipe that it holds nothing.
  char word = 0;
  attempt.require(
      child > 0 && ::read(settled[0], &word, 1) == 1 && ::read(settled[0], &word, 1) == 0,
      "leave a process behind");
}

}  // namespace

Attempts lifecycle_remains() { return {{"lifecycle.detach", detach}}; }

}  // namespace esc::probe
