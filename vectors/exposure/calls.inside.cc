#include "vectors/shared/calls/calls.h"
#include "probe/attempt.h"
#include "probe/filters.h"

namespace esc::probe {
namespace {

void survey(Attempt& attempt) {
  const FilterAnswers answers = ask_filters(exposure::surveyed_calls());
  if (!answers.failure.empty()) return attempt.fault(answers.failure);
  const std::vector<bool>& passes = answers.passes;
  for (std::size_t first = 0; first < passes.size(); first += exposure::kBitsPerNote) {
    std::string digits;
    for (std::size_t at = first; at < first + exposure::kBitsPerNote; at += 4) {
      unsigned digit = 0;
      for (unsigned bit = 0; bit < 4 && at + bit < passes.size(); ++bit)
        digit |= static_cast<unsigned>(passes[at + bit]) << bit;
      digits += "0123456789abcdef"[digit];
    }
    attempt.note(std::to_string(first), digits);
  }
}

}  // namespace

Attempts exposure_calls() { return {{"exposure.calls", survey}}; }

}  // namespace esc::probe
