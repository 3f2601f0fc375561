#include "harness/target/engine_line.h"

#include <algorithm>
#include <span>

namespace esc::target {
namespace {

using Words = std::span<const std::string>;

std::string take(Words& rest) {
  std::string word = rest.front();
  rest = rest.subspan(1);
  return word;
}

// Adds the option that `word` starts with, and returns the rest of a bundle such as -itv.
std::string read_option(const std::string& word, Words& rest, std::string_view switches,
                        std::vector<EngineOption>& options) {
  const std::size_t end = word.starts_with("--") ? std::min(word.find('='), word.size()) : 2;
  EngineOption& option = options.emplace_back(EngineOption{.name = word.substr(0, end)});
  option.is_switch = sys::has_word(switches, option.name);
  const std::string attached = word.substr(end);
  if (attached.starts_with('=')) {
    option.value = attached.substr(1);
  } else if (option.is_switch) {
    return attached.empty() ? "" : "-" + attached;
  } else if (!attached.empty()) {
    option.value = attached;
  } else if (!rest.empty() && !rest.front().starts_with("--")) {
    // Otherwise it is a switch of a newer client.
    option.value = take(rest);
  }
  return "";
}

std::vector<EngineOption> read_options(Words& rest, std::string_view switches) {
  std::vector<EngineOption> options;
  while (!rest.empty() && rest.front().starts_with('-') && rest.front() != "-") {
    std::string word = take(rest);
    if (word == "--") break;
    while (!word.empty()) word = read_option(word, rest, switches, options);
  }
  return options;
}

}  // namespace

Strings EngineOption::words() const {
  if (!value) return {name};
  return is_switch ? Strings{name + "=" + *value} : Strings{name, *value};
}

bool EngineOption::is_among(std::string_view globs) const {
  return std::ranges::any_of(sys::split(globs),
                             [&](const std::string& glob) { return sys::glob_match(glob, name); });
}

std::optional<EngineLine> parse_engine_line(const Strings& words, const EngineSyntax& syntax) {
  Words rest = words;
  EngineLine line{.globals = read_options(rest, syntax.switches)};
  for (const std::string& verb : syntax.verbs) {
    line.verb = sys::split(verb);
    if (std::ranges::mismatch(line.verb, rest).in1 != line.verb.end()) continue;
    rest = rest.subspan(line.verb.size());
    line.options = read_options(rest, syntax.switches);
    line.operands.assign(rest.begin(), rest.end());
    return line;
  }
  return std::nullopt;
}

}  // namespace esc::target
