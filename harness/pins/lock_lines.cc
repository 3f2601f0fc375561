#include "harness/pins/lock_lines.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <map>

#include "harness/sys/text.h"

namespace esc::pins {
namespace {

struct Line {
  std::string text;
  std::size_t number = 0;
};

// With those that end in a backslash joined to the next.
std::vector<Line> lines_of(std::string_view text) {
  std::vector<Line> lines;
  bool goes_on = false;
  for (std::size_t at = 0, number = 1; at < text.size(); ++number) {
    const std::size_t end = std::min(text.find('\n', at), text.size());
    std::string_view line = text.substr(at, end - at);
    at = end + 1;
    if (sys::trim(line).starts_with('#')) continue;
    if (!goes_on) lines.push_back({line.starts_with('\t') ? "\t" : "", number});
    line = sys::trim(line);
    goes_on = line.ends_with('\\');
    lines.back().text +=
        goes_on ? std::string(sys::trim(line.substr(0, line.size() - 1))) + " " : std::string(line);
  }
  return lines;
}

// Split at spaces outside quotes, which are dropped.
Strings words_of(std::string_view line) {
  Strings words{""};
  char quote = 0;
  for (const char c : line) {
    if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else if (quote == 0 && (c == ' ' || c == '\t')) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  std::erase(words, "");
  return words;
}

std::string from_word(const Strings& words, std::ptrdiff_t first) {
  return sys::join({words.begin() + first, words.end()}, " ");
}

}  // namespace

Entries go_entries(std::string_view text) {
  Entries entries;
  std::multimap<std::string, std::string> replacements;
  std::string block;
  for (const Line& line : lines_of(text)) {
    Strings words = words_of(line.text.substr(0, line.text.find("//")));
    if (words.empty()) continue;
    if (words.back() == "(" || words.front() == ")") {
      block = words.back() == "(" ? words.front() : "";
      continue;
    }
    if (!block.empty()) words.insert(words.begin(), block);
    if (words.size() == 2 && sys::has_word("module go toolchain", words[0]))
      entries.push_back({words[0], words[1], line.number});
    if (words.size() == 3 && words[0] == "require")
      entries.push_back({words[1], words[2], line.number});
    if (words.size() > 3 && words[0] == "replace")
      replacements.emplace(words[1], from_word(words, 2));
  }
  for (Entry& entry : entries) {
    const std::string own = entry.value + " ";
    const auto [first, last] = replacements.equal_range(entry.key);
    for (auto each = first; each != last; ++each) {
      const std::string& rule = each->second;  // "[VERSION] => PATH [VERSION]"
      if (rule.starts_with("=>")) entry.value += " " + rule;
      if (rule.starts_with(own)) entry.value += " " + rule.substr(own.size());
    }
  }
  return entries;
}

Entries make_entries(std::string_view text) {
  Entries entries;
  bool in_define = false;
  bool in_rule = false;
  for (const auto& [whole, number] : lines_of(text)) {
    if (in_rule && whole.starts_with('\t')) continue;
    const std::string line = whole.substr(0, whole.find('#'));
    const std::size_t equals = line.find('=');
    const std::size_t sign = line.substr(0, equals).find_last_not_of(":?+!") + 1;
    Strings words = sys::split(line.substr(0, sign), " \t");
    std::erase_if(words, [](const auto& word) { return sys::has_word("export override", word); });
    if (words.empty()) continue;
    if (in_define || words.front() == "define") {
      if (!in_define && words.size() > 1) entries.push_back({words[1], "", number, false});
      in_define = words.front() != "endef";
    } else if (equals == line.npos || words.size() != 1 || words[0].contains(":")) {
      in_rule = in_rule || line.contains(":");
    } else {
      in_rule = false;
      const std::string value(sys::trim(line.substr(equals + 1)));
      const auto earlier =
          line[sign] == '+' ? std::ranges::find(entries, words[0], &Entry::key) : entries.end();
      if (earlier != entries.end()) earlier->value += " " + value;
      // `!=` runs a command, as $(shell ...) does.
      if (earlier == entries.end())
        entries.push_back({words[0], line[sign] == '!' ? "$(shell " + value + ")" : value, number});
    }
  }
  return entries;
}

Entries docker_entries(std::string_view text) {
  Entries entries;
  for (const auto& [line, number] : lines_of(text)) {
    Strings words = words_of(line);
    std::erase_if(words, [](const std::string& word) { return word.starts_with("--platform="); });
    if (words.size() < 2) continue;
    const std::string instruction = boost::to_upper_copy(words[0]);
    if (instruction == "FROM") {
      entries.push_back({words.size() > 3 ? "FROM." + words[3] : "FROM", words[1], number});
    } else if (instruction == "ENV" && !words[1].contains("=")) {
      entries.push_back({words[1], from_word(words, 2), number});
    } else if (instruction == "ENV" || instruction == "ARG") {
      for (const std::string& word : words) {
        const std::size_t equals = word.find('=');
        if (equals == word.npos) continue;
        const std::string key = word.substr(0, equals);
        const std::string value = word.substr(equals + 1);
        // ENV V=$V only passes an argument on.
        if (value != "$" + key && value != "${" + key + "}")
          entries.push_back({key, value, number});
      }
    }
  }
  // The one image of a file is also `FROM`, whatever its stage is called.
  const auto is_image = [](const Entry& entry) { return entry.key.starts_with("FROM."); };
  if (!std::ranges::contains(entries, "FROM", &Entry::key)) {
    for (const Entry& entry : Entries(entries)) {
      if (is_image(entry)) entries.push_back({"FROM", entry.value, entry.line});
    }
  }
  return entries;
}

}  // namespace esc::pins
