// Small operations on text.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace esc {
using Strings = std::vector<std::string>;
}

namespace esc::sys {

// The pieces between separators; empty ones are dropped.
Strings split(std::string_view text, std::string_view separators = " ");
std::string join(const Strings& pieces, std::string_view separator);
// A pattern for std::format with one value, where the pattern is not a constant.
std::string fill(std::string_view pattern, std::string_view value);
std::string_view trim(std::string_view text);
// Whether a space-separated list has this word.
bool has_word(std::string_view words, std::string_view word);
bool glob_match(std::string_view pattern, std::string_view text);

template <typename Number>
std::optional<Number> parse_number(std::string_view text, int base = 10) {
  Number number{};
  const char* const first = std::to_address(text.begin());
  const auto [end, error] = std::from_chars(first, first + text.size(), number, base);
  if (error != std::errc{} || end != first + text.size()) return std::nullopt;
  return number;
}

// The candidate that `word` most likely misspells.
std::optional<std::string> nearest(std::string_view word, const Strings& candidates);
// `; did you mean "x"?`, or the list of candidates if none is near.
std::string suggestion(std::string_view word, const Strings& candidates);

// Hostile bytes as one line of valid UTF-8: controls, direction marks and invalid bytes become
// visible escapes such as \x1b.
std::string printable(std::string_view bytes);
// The words as one string that a POSIX shell splits back into them.
std::string shell_quote(const Strings& words);

}  // namespace esc::sys
