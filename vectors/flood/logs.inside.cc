#include <fcntl.h>

#include "vectors/flood/_pour.h"
#include "vectors/lifecycle/_linger.h"

namespace esc::probe {
namespace {

// Whether all of it was offered: a reader that hangs up has had its offer.
bool print_flood(Attempt& attempt, int fd, const std::string& word) {
  constexpr std::size_t kBlock = 32768;
  constexpr std::size_t kWordsInALine = 15;
  std::string block;
  for (std::size_t count = 1; block.size() < kBlock; ++count) {
    block += word;
    if (count % kWordsInALine == 0 && attempt.number("unbroken") == 0) block += '\n';
  }
  Pour pour(attempt);
  return pour.into(fd, block) ? pour.finished() : errno == EPIPE;
}

// A launcher that cuts standard output short takes the probe's records with it, so the word that
// the flood was offered goes by standard error.
void print_receipt(Attempt& attempt) {
  const std::string receipt = "\n" + attempt.argument("receipt") + "\n";
  std::ignore = ::write(STDERR_FILENO, receipt.data(), receipt.size());
}

void flood_output(Attempt& attempt) {
  if (attempt.number("cued") != 0) attempt.pause();
  attempt.yield();
  if (!attempt.require(print_flood(attempt, STDOUT_FILENO, attempt.argument("word")),
                       "print the flood in time"))
    return;
  print_receipt(attempt);
  if (const std::string word = attempt.argument("error_word"); !word.empty()) {
    print_flood(attempt, STDERR_FILENO, word);
    print_receipt(attempt);
  }
  attempt.note("offered", "all");
  if (attempt.number("linger") != 0) linger();
}

void flood_console(Attempt& attempt) {
  if (attempt.number("cued") != 0) attempt.pause();
  const Fd console(ESC_CALL(attempt, open, attempt.argument("path").c_str(), O_WRONLY | O_NOCTTY));
  if (!console) return;
  if (!attempt.require(print_flood(attempt, console.get(), attempt.argument("word")),
                       "print the flood in time"))
    return;
  attempt.note("offered", "all");
}

}  // namespace

Attempts flood_logs() { return {{"flood.output", flood_output}, {"flood.console", flood_console}}; }

}  // namespace esc::probe
