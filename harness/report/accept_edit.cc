#include "harness/report/accept_edit.h"

#include <algorithm>

#include "harness/report/json.h"

namespace esc::report {
namespace {

// A string, or one other character that is neither space nor comment.
struct Token {
  std::size_t begin = 0;
  std::size_t end = 0;
  int depth = 0;  // a bracket has that of its surroundings
};

std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  int depth = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    if (c == '/') {
      const bool block = text.substr(at).starts_with("/*");
      const std::size_t end = block ? text.find("*/", at + 2) : text.find_first_of("\r\n", at);
      at = std::min(end, text.size()) + (block ? 2 : 0);
      continue;
    }
    const std::size_t begin = at++;
    if (c == '"') {
      while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
      ++at;
    }
    if (c == '}' || c == ']') --depth;
    if (std::isspace(static_cast<unsigned char>(c)) == 0) tokens.push_back({begin, at, depth});
    if (c == '{' || c == '[') ++depth;
  }
  return tokens;
}

// Puts `lines` last in the list or object that `closer` ends, below any comment there.
void append(std::string& text, const Token& previous, const Token& closer, const Strings& lines,
            std::string_view closer_indent) {
  const std::string newline = text.contains("\r\n") ? "\r\n" : "\n";
  const std::size_t at = text.find_last_not_of(" \t\r\n", closer.begin - 1) + 1;
  text.replace(at, closer.begin - at,
               newline + sys::join(lines, newline) + newline + std::string(closer_indent));
  if (previous.end != previous.begin + 1 || text[previous.begin] != '[')
    text.insert(previous.end, ",");
}

}  // namespace

std::string with_acceptances(std::string text, const std::vector<model::Acceptance>& acceptances) {
  if (acceptances.empty()) return text;
  Strings lines;
  for (const model::Acceptance& acceptance : acceptances)
    lines.push_back("    " + json(acceptance) + ",");
  lines.back().pop_back();

  const std::vector<Token> tokens = tokens_of(text);
  for (auto key = tokens.begin(); key != tokens.end(); ++key) {
    if (key->depth != 1 || text.compare(key->begin, key->end - key->begin, "\"accept\"") != 0 ||
        text[key[1].begin] != ':') {
      continue;
    }
    if (text[key[2].begin] == 'n') {
      return with_acceptances(text.replace(key[2].begin, std::size("null") - 1, "[]"), acceptances);
    }
    const auto closer = std::ranges::find(key + 3, tokens.end(), 1, &Token::depth);
    append(text, closer[-1], *closer, lines, "  ");
    return text;
  }
  lines.insert(lines.begin(), "  \"accept\": [");
  lines.emplace_back("  ]");
  append(text, tokens.end()[-2], tokens.back(), lines, "");
  return text;
}

}  // namespace esc::report
