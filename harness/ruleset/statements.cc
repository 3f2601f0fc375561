#include "harness/ruleset/statements.h"

#include <algorithm>

namespace esc::ruleset {
namespace {

// The first of these letters from `at` on that lies outside quotes, or the end.
std::size_t find_unquoted(std::string_view text, std::size_t at, std::string_view letters) {
  for (bool quoted = false; at < text.size(); ++at) {
    if (text[at] == '"') quoted = !quoted;
    if (!quoted && letters.find(text[at]) != letters.npos) return at;
  }
  return text.size();
}

// The brace that closes the one at `at`, or the end.
std::size_t find_closing(std::string_view text, std::size_t at) {
  for (int depth = 0; (at = find_unquoted(text, at, "{}")) < text.size(); ++at) {
    depth += text[at] == '{' ? 1 : -1;
    if (depth == 0) break;
  }
  return at;
}

// From its '#' to the end of its line; empty, at the end, if there is none.
std::string_view next_comment(std::string_view text, std::size_t at) {
  const std::string_view rest = text.substr(find_unquoted(text, at, "#"));
  return rest.substr(0, rest.find('\n'));
}

}  // namespace

std::string without_comments(std::string_view text) {
  std::string clean;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view comment = next_comment(text, at);
    const std::size_t start = comment.data() - text.data();
    clean += text.substr(at, start - at);
    at = start + comment.size();
  }
  for (std::size_t at = 0; (at = clean.find("\\\n", at)) != std::string::npos;)
    clean.replace(at, 2, "  ");
  return clean;
}

Strings split_outside_braces(std::string_view text, std::string_view separators) {
  const std::string stops = std::string(separators) + '{';
  Strings pieces;
  for (std::size_t start = 0; start < text.size();) {
    std::size_t end = find_unquoted(text, start, stops);
    while (end < text.size() && text[end] == '{')
      end = find_unquoted(text, find_closing(text, end), stops);
    const std::string_view piece = sys::trim(text.substr(start, end - start));
    if (!piece.empty()) pieces.emplace_back(piece);
    start = end + 1;
  }
  return pieces;
}

std::optional<Braces> find_braces(std::string_view text) {
  const std::size_t open = find_unquoted(text, 0, "{");
  const std::size_t close = find_closing(text, open);
  if (close == text.size()) return std::nullopt;
  return Braces{text.substr(0, open), text.substr(open + 1, close - open - 1),
                text.substr(close + 1)};
}

Status check_no_lost_rules(std::string_view listing) {
  // With libxtables, the comment is in the words of iptables, which gives every rule a counter.
  const bool by_iptables = std::ranges::any_of(
      sys::split("INPUT FORWARD PREROUTING"),
      [&](const std::string& name) { return listing.contains("chain " + name + " {"); });
  for (std::size_t at = 0; at < listing.size();) {
    const std::string_view comment = next_comment(listing, at);
    const std::size_t start = comment.data() - listing.data();
    at = start + comment.size();
    if (comment.starts_with("# xt_") || (by_iptables && comment.contains("counter packets "))) {
      return fail(
          "{}: this comment hides part of a rule that iptables-nft made, so nft would load "
          "another ruleset; give what `iptables-save` prints",
          std::ranges::count(listing.substr(0, start), '\n') + 1);
    }
  }
  return {};
}

}  // namespace esc::ruleset
