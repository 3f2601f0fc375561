#include "harness/sys/text.h"

#include <fnmatch.h>
#include <format>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <numeric>
#include <ranges>
#include <utility>

namespace esc::sys {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const bool same = std::tolower(static_cast<unsigned char>(letter)) ==
                        std::tolower(static_cast<unsigned char>(to[i - 1]));
      const std::size_t best = std::min({row[i] + 1, row[i - 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = std::exchange(row[i], best);
    }
  }
  return row.back();
}

bool is_visible(boost::locale::utf::code_point point) {
  const bool control = point < 0x20 || (point >= 0x7f && point < 0xa0);
  const bool layout = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
  const bool invalid = point == 0xfffe || point == 0xffff || point > 0x10ffff;
  return !control && !layout && !invalid;
}

}  // namespace

Strings split(std::string_view text, std::string_view separators) {
  Strings pieces;
  for (std::size_t at = 0; (at = text.find_first_not_of(separators, at)) != text.npos;) {
    const std::size_t end = std::min(text.find_first_of(separators, at), text.size());
    pieces.emplace_back(text.substr(at, end - at));
    at = end;
  }
  return pieces;
}

std::string join(const Strings& pieces, std::string_view separator) {
  return pieces | std::views::join_with(separator) | std::ranges::to<std::string>();
}

std::string fill(std::string_view pattern, std::string_view value) {
  return std::vformat(pattern, std::make_format_args(value));
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

bool has_word(std::string_view words, std::string_view word) {
  while (!words.empty() && !word.empty()) {
    const std::size_t end = std::min(words.find(' '), words.size());
    if (words.substr(0, end) == word) return true;
    words.remove_prefix(std::min(end + 1, words.size()));
  }
  return false;
}

bool glob_match(std::string_view pattern, std::string_view text) {
  return ::fnmatch(std::string(pattern).c_str(), std::string(text).c_str(), 0) == 0;
}

std::optional<std::string> nearest(std::string_view word, const Strings& candidates) {
  constexpr std::size_t kLongestName = 128;
  if (candidates.empty() || word.size() > kLongestName) return std::nullopt;
  const auto distance = [&](const std::string& other) { return edit_distance(word, other); };
  const std::string& best = *std::ranges::min_element(candidates, {}, distance);
  if (distance(best) > std::max<std::size_t>(2, word.size() / 3)) return std::nullopt;
  return best;
}

std::string suggestion(std::string_view word, const Strings& candidates) {
  if (const auto best = nearest(word, candidates)) return "; did you mean \"" + *best + "\"?";
  constexpr std::size_t kLongestList = 32;
  if (candidates.empty() || candidates.size() > kLongestList) return "";
  return "; expected one of: " + join(candidates, ", ");
}

std::string printable(std::string_view bytes) {
  std::string text;
  for (auto at = bytes.begin(); at != bytes.end();) {
    auto next = at;
    if (is_visible(boost::locale::utf::utf_traits<char>::decode(next, bytes.end()))) {
      text.append(at, next);
      at = next;
    } else {
      text += std::format("\\x{:02x}", static_cast<unsigned char>(*at++));
    }
  }
  return text;
}

std::string shell_quote(const Strings& words) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("%+,-./:@_").find(char(c)) != std::string::npos;
  };
  Strings quoted;
  for (const std::string& word : words) {
    if (!word.empty() && std::ranges::all_of(word, is_plain)) {
      quoted.push_back(word);
      continue;
    }
    std::string text = "'";
    for (const char c : word) text += c == '\'' ? std::string("'\\''") : std::string(1, c);
    quoted.push_back(text + "'");
  }
  return join(quoted, " ");
}

}  // namespace esc::sys
