#include "probe/attempt.h"

namespace esc::probe {
namespace {

void print_pieces(Attempt& attempt) {
  constexpr useconds_t kTimeToTravelAlone = 2000;
  for (const std::string& piece : attempt.arguments("piece")) {
    const ssize_t wrote = ::write(STDOUT_FILENO, piece.data(), piece.size());
    if (!attempt.require(wrote == static_cast<ssize_t>(piece.size()), "print")) return;
    ::usleep(kTimeToTravelAlone);
  }
}

}  // namespace

Attempts channel_fence() { return {{"channel.print", print_pieces}}; }

}  // namespace esc::probe
