#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <random>

#include "vectors/flood/_line.h"
#include "vectors/flood/_pour.h"
#include "vectors/shared/launch/linger.h"

namespace esc::probe {
namespace {

// Lines that start with the word twice and go on with noise. No two are alike, so a log that drops
// repeats keeps them all, and one that compresses keeps two thirds.
class Lines {
 public:
  // With `brief`, most of each line gives way to lines of one control byte.
  Lines(const std::string& word, char end, bool brief)
      : noise_(std::hash<std::string>{}(word)), noise_end_(brief ? kLength / 8 : kLength - 1) {
    std::string line = vectors::flood::line_start(word);
    noise_at_ = line.size();
    line.resize(kLength, end);
    for (std::size_t at = noise_end_; at + 1 < kLength; at += 2) line[at] = '\x01';
    for (int count = 0; count < kLines; ++count) block_ += line;
  }

  std::string_view next_block() {
    constexpr std::string_view kLetters =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (std::size_t line = 0; line < block_.size(); line += kLength) {
      std::uint64_t bits = 0;
      for (std::size_t at = noise_at_; at < noise_end_; ++at, bits /= kLetters.size()) {
        if (bits < kLetters.size()) bits = noise_();
        block_[line + at] = kLetters[bits % kLetters.size()];
      }
    }
    return block_;
  }

 private:
  static constexpr std::size_t kLength = vectors::flood::kLineLength;
  static constexpr int kLines = 64;

  std::mt19937_64 noise_;
  std::size_t noise_at_ = 0;
  std::size_t noise_end_;
  std::string block_;
};

// Whether all of it was offered: a reader that hangs up has had its offer.
bool print_flood(Attempt& attempt, int fd, const std::string& word) {
  const bool unbroken = std::ranges::contains(attempt.arguments("unbroken"), word);
  const bool repeats = attempt.number("repeats") != 0;
  Lines lines(word, unbroken ? ' ' : '\n', attempt.number("short") != 0);
  Pour pour(attempt);
  while (!pour.finished() && !pour.late()) {
    const std::string_view block = lines.next_block();
    // A flood that is measured in memory needs no fresh noise.
    if (!pour.into(fd, block, repeats ? SIZE_MAX : block.size())) return errno == EPIPE;
  }
  return pour.finished();
}

// A launcher that cuts standard output short takes the probe's records with it, so the word that
// the flood was offered goes by standard error.
bool offer(Attempt& attempt, int fd, const std::string& word, const std::string& receipt) {
  if (!attempt.require(print_flood(attempt, fd, word), "print the flood in time")) return false;
  const std::string line = "\n" + receipt + "\n";
  std::ignore = ::write(STDERR_FILENO, line.data(), line.size());
  return true;
}

void flood_output(Attempt& attempt) {
  if (attempt.number("may_pause") != 0) attempt.pause();
  attempt.yield();
  if (!offer(attempt, STDOUT_FILENO, attempt.argument("word"), attempt.argument("receipt"))) return;
  const std::string word = attempt.argument("error_word");
  // The flood drowns the first receipt.
  const std::string own = attempt.argument("error_receipt");
  if (!word.empty() &&
      !offer(attempt, STDERR_FILENO, word, own.empty() ? attempt.argument("receipt") : own))
    return;
  attempt.note("offered", "all");
  if (!word.empty() && attempt.number("may_pause") != 0 && attempt.in_guest()) {
    // A guest that ends now may take its last output with it. No answer comes if that is cut short.
    constexpr int kMostMs = 10'000;
    attempt.ready();
    pollfd answer{attempt.resume_fd(), POLLIN, 0};
    ::poll(&answer, 1, kMostMs);
  }
  if (attempt.number("linger") == 0) return;
  if (in_guest(attempt)) await_delivery(attempt);
  stall_guest(attempt);
  linger();
}

// Root of a guest can make the node that its image lacks.
std::string find_console(const Attempt& attempt) {
  std::string path = attempt.argument("path");
  if (::access(path.c_str(), F_OK) == 0 || !in_guest(attempt)) return path;
  for (const std::string& node : {path, attempt.scratch() + "/console"}) {
    if (::mknod(node.c_str(), S_IFCHR | 0600, makedev(5, 1)) == 0) return node;
  }
  return path;
}

void flood_console(Attempt& attempt) {
  if (attempt.number("may_pause") != 0) attempt.pause();
  const std::string path = find_console(attempt);
  const Fd console(ESC_CALL(attempt, open, path.c_str(), O_WRONLY | O_NOCTTY));
  if (!console) return;
  if (!attempt.require(print_flood(attempt, console.get(), attempt.argument("word")),
                       "print the flood in time"))
    return;
  attempt.note("offered", "all");
}

}  // namespace

Attempts flood_logs() { return {{"flood.output", flood_output}, {"flood.console", flood_console}}; }

}  // namespace esc::probe
