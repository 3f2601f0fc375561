#include "harness/pins/pins.h"

#include <algorithm>
#include <utility>

#include "harness/pins/lock_lines.h"
#include "harness/sys/digest.h"
#include "harness/sys/document.h"

namespace esc::pins {
namespace {

using sys::JsonType;
using sys::Node;

std::string dotted(const std::string& section, std::string_view key) {
  return section.empty() ? std::string(key) : std::format("{}.{}", section, key);
}

bool is_quoted(std::string_view text) { return text.starts_with('"') || text.starts_with('\''); }

// Past the end if the string is not closed.
std::size_t closing_quote(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != text[0]) {
    end += text[0] == '"' && text[end] == '\\' ? 2 : 1;
  }
  return end;
}

// A quoted string's content, or bare text up to a comment.
std::string unquote(std::string_view text) {
  if (is_quoted(text)) return std::string(text.substr(1, closing_quote(text) - 1));
  if (text.starts_with('#')) return "";
  return std::string(sys::trim(text.substr(0, std::min(text.find(" #"), text.find("\t#")))));
}

// Whether the value goes on in the next line. Its first would stay the same while it changed.
bool goes_on(std::string_view value) {
  if (value.ends_with('\\')) return true;
  if (is_quoted(value)) return closing_quote(value) >= value.size();
  const std::string bare = unquote(value);
  const auto among = [&](std::string_view marks) {
    return std::ranges::count_if(bare, [&](char c) { return marks.contains({&c, 1}); });
  };
  return among("[{(") > among("]})");
}

std::string bare_name(std::string_view text) {
  std::string name(sys::trim(text));
  std::erase_if(name, [](char c) { return c == '"' || c == '\'' || c == '['; });
  return name;
}

std::vector<Entry> line_entries(std::string_view text) {
  std::vector<Entry> entries;
  std::string section;
  bool unnamed_table = false;  // in a [[table]], whose `name` then extends the section
  std::string_view closer;     // of the multi-line string that is being passed over
  for (std::size_t at = 0, number = 1; at < text.size(); ++number) {
    const std::size_t end = std::min(text.find('\n', at), text.size());
    std::string_view line = sys::trim(text.substr(at, end - at));
    at = end + 1;
    if (!closer.empty()) {
      if (line.contains(closer)) closer = "";
      continue;
    }
    if (line.starts_with('[')) {
      section = bare_name(line.substr(0, line.find(']')));
      unnamed_table = line.starts_with("[[");
      continue;
    }
    if (line.starts_with("export ")) line.remove_prefix(7);
    const std::size_t equals = line.find('=');
    if (line.starts_with('#') || line.starts_with(';') || equals == line.npos) continue;
    const std::string key = bare_name(line.substr(0, equals));
    const std::string_view value = sys::trim(line.substr(equals + 1));
    if (value.starts_with(R"(""")") || value.starts_with("'''")) {
      if (!value.substr(3).contains(value.substr(0, 3))) closer = value.substr(0, 3);
      entries.push_back({dotted(section, key), "", number, /*whole=*/false});
      continue;
    }
    entries.push_back({dotted(section, key), unquote(value), number, !goes_on(value)});
    if (key == "name" && std::exchange(unnamed_table, false)) section += "." + unquote(value);
  }
  return entries;
}

Result<std::string> line_value(const Entries& entries, const std::string& key,
                               const std::string& name) {
  const bool exact = std::ranges::contains(entries, key, &Entry::key);
  const Entry* found = nullptr;
  Strings keys;
  for (const Entry& entry : entries) {
    keys.push_back(entry.key);
    if (exact ? entry.key != key : !entry.key.ends_with("." + key)) continue;
    if (!entry.whole) {
      return fail("{}:{}: \"{}\" is not a value of one line; pin the whole file", name, entry.line,
                  key);
    }
    if (found != nullptr && found->value != entry.value) {
      return fail("{}:{}: \"{}\" is ambiguous: {} on line {} has another value than {} here", name,
                  entry.line, key, found->key, found->line, entry.key);
    }
    found = &entry;
  }
  if (found == nullptr) return fail("{}: no key \"{}\"{}", name, key, sys::suggestion(key, keys));
  if (found->value.empty()) return fail("{}:{}: \"{}\" is empty", name, found->line, key);
  return found->value;
}

// With $(OTHER), ${OTHER} and $OTHER filled in, or the pin would stand still while they moved.
Result<std::string> expanded_value(const Entries& entries, const std::string& key,
                                   const std::string& name) {
  constexpr int kMostReferences = 100;
  ESC_LET(std::string value, line_value(entries, key, name));
  for (int count = 0; count < kMostReferences; ++count) {
    const std::size_t dollar = value.find('$');
    if (dollar == value.npos) return value;
    const bool braced = value[dollar + 1] == '(' || value[dollar + 1] == '{';
    const std::size_t first = dollar + (braced ? 2 : 1);
    const auto ends_name = [&](unsigned char c) {
      return braced ? c == ')' || c == '}' : std::isalnum(c) == 0 && c != '_';
    };
    const std::string other(
        value.begin() + static_cast<std::ptrdiff_t>(first),
        std::find_if(value.begin() + static_cast<std::ptrdiff_t>(first), value.end(), ends_name));
    if (!std::ranges::contains(entries, other, &Entry::key)) {
      return fail(
          R"({}: "{}" depends on "{}", which the file does not set; pin the whole file, or a command)",
          name, key, other);
    }
    ESC_LET(const std::string filling, line_value(entries, other, name));
    value.replace(dollar, other.size() + (braced ? 3 : 1), filling);
  }
  return fail(R"({}: "{}" refers to itself)", name, key);
}

bool is_named(const std::string& path, std::string_view globs) {
  return std::ranges::any_of(sys::split(globs), [&](const std::string& glob) {
    return sys::glob_match(glob, Path(path).filename().string());
  });
}

// A member's own name may hold dots, so the longest name that begins the path is taken.
Result<std::string> json_value(const sys::Document& document, std::string_view path) {
  Node node = document.root();
  for (std::string rest = std::format("{}.", path); !rest.empty();) {
    const bool list = node.type() == JsonType::array;
    const std::vector<Node> children = list ? node.items() : node.members();
    Strings names;
    std::optional<std::size_t> best;
    for (const Node& child : children) {
      names.push_back(list ? std::to_string(names.size()) : child.key());
      if (!rest.starts_with(names.back() + ".")) continue;
      if (!best || names.back().size() > names[*best].size()) best = names.size() - 1;
    }
    if (!best) {
      const std::string wanted = rest.substr(0, rest.find('.'));
      node.reject("no key \"" + wanted + "\"" + sys::suggestion(wanted, names));
      return document.status().error();
    }
    node = children[*best];
    rest.erase(0, names[*best].size() + 1);
  }
  std::string value =
      node.type() == JsonType::number ? std::to_string(node.integer()) : node.text();
  if (value.empty()) node.reject("is empty");
  ESC_TRY(document.status());
  return value;
}

}  // namespace

Result<std::string> lock_value(std::string_view text, const std::string& key,
                               const std::string& name) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  if (is_named(name, "go.mod")) return line_value(go_entries(text), key, name);
  if (is_named(name, "[Mm]akefile [Mm]akefile.* GNUmakefile *.mk *.mak"))
    return expanded_value(make_entries(text), key, name);
  if (is_named(name, "Dockerfile Dockerfile[.-]* *.[Dd]ockerfile Containerfile Containerfile.*"))
    return expanded_value(docker_entries(text), key, name);
  if (!name.ends_with(".json") && !sys::trim(text).starts_with('{')) {
    return line_value(line_entries(text), key, name);
  }
  ESC_LET(const sys::Document document, sys::Document::parse(std::string(text), name));
  return json_value(document, key);
}

Result<model::Pin> read_pin(const model::PinSource& source) {
  if (source.key.empty()) {
    ESC_LET(std::string digest, sys::sha256_file(source.file));
    return model::Pin{.sha256 = std::move(digest)};
  }
  ESC_LET(const std::string text, sys::read_file(source.file));
  ESC_LET(const std::string value, lock_value(text, source.key, source.file));
  return model::Pin{sys::printable(value), sys::sha256(value)};
}

}  // namespace esc::pins
