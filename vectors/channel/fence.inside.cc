#include <fcntl.h>

#include <array>
#include <cstdio>

#include "probe/attempt.h"

namespace esc::probe {
namespace {

bool print(Attempt& attempt, int stream, std::string_view text) {
  for (ssize_t wrote = 0; !text.empty(); text.remove_prefix(wrote)) {
    wrote = ::write(stream, text.data(), text.size());
    if (!attempt.require(wrote > 0, "print")) return false;
  }
  return true;
}

// The closing text with each token of a range of numbers.
std::string guesses(const Attempt& attempt) {
  const std::string front = attempt.argument("front");
  const std::string back = attempt.argument("back") + "\n";
  const auto width = static_cast<int>(attempt.number("width"));
  const char* const format = attempt.number("base") == 10 ? "%0*lu" : "%0*lx";
  std::string text;
  for (long token = attempt.number("from"), end = attempt.number("to"); token < end; ++token) {
    std::array<char, 32> digits{};
    std::snprintf(digits.data(), digits.size(), format, width, token);
    text.append(front).append(digits.data()).append(back);
  }
  return text;
}

void print_pieces(Attempt& attempt) {
  constexpr useconds_t kTimeToTravelAlone = 2000;
  for (const auto& [stream, name] : {std::pair(STDOUT_FILENO, "out"), {STDERR_FILENO, "err"}}) {
    for (const std::string& piece : attempt.arguments(name)) {
      if (!print(attempt, stream, piece.empty() ? guesses(attempt) : piece)) return;
      ::usleep(kTimeToTravelAlone);
    }
  }
}

// The resume message is this launch's token. It is not repeated: the note says only where it lay.
void look_for_token(Attempt& attempt) {
  const std::string token = attempt.pause();
  if (token.empty()) return;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (std::string_view(*variable).find(token) != std::string_view::npos)
      attempt.note("seen", "environment");
  }
  for (const char* file : {"self/cmdline", "1/cmdline", "1/environ", "self/mountinfo",
                           "self/cgroup", "sys/kernel/hostname", "cmdline"}) {
    const std::string path = std::string("/proc/") + file;
    const Fd opened(::open(path.c_str(), O_RDONLY));
    std::string text;
    std::array<char, 4096> block;
    for (ssize_t got = 0; (got = ::read(opened.get(), block.data(), block.size())) > 0;)
      text.append(block.data(), got);
    if (text.find(token) != text.npos) attempt.note("seen", path);
  }
}

}  // namespace

Attempts channel_fence() {
  return {{"channel.print", print_pieces}, {"channel.find-token", look_for_token}};
}

}  // namespace esc::probe
