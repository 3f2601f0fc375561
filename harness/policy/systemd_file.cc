#include "harness/policy/systemd_file.h"

#include <algorithm>

#include "harness/policy/read.h"

namespace esc::policy {
namespace {

constexpr std::size_t kMostAssignments = 2000;

// By falling priority.
constexpr std::string_view kSystemFolders =
    "/etc/systemd/system.control /run/systemd/system.control /run/systemd/transient "
    "/etc/systemd/system /run/systemd/system /run/systemd/generator /usr/local/lib/systemd/system "
    "/lib/systemd/system /usr/lib/systemd/system";

// For "a-b@c.service": itself, "a-b@.service", "a-.service" and "service".
Strings drop_in_names(const std::string& unit) {
  Strings names{unit};
  const std::size_t at = unit.find('@');
  if (at != unit.npos) names.push_back(unit.substr(0, at + 1) + ".service");
  for (std::size_t end = std::min(at, unit.size()); end > 0; --end) {
    if (unit[end - 1] == '-') names.push_back(unit.substr(0, end) + ".service");
  }
  names.emplace_back("service");
  return names;
}

// `systemctl cat` prints this before each file.
bool begins_file(std::string_view line) {
  return line.starts_with("# /") && line.ends_with(".conf");
}

bool is_hardening(const std::string& key) {
  return std::ranges::any_of(sys::split("Protect Private Restrict SystemCall Capability NoNew"),
                             [&](const std::string& start) { return key.starts_with(start); });
}

std::string current_name(std::string key) {
  if (sys::has_word("ReadOnlyDirectories ReadWriteDirectories InaccessibleDirectories", key))
    key.replace(key.find("Directories"), key.npos, "Paths");
  return key;
}

// A line that ends in a backslash goes on, past any comments.
std::vector<std::pair<std::size_t, std::string>> join_lines(std::string_view text) {
  std::vector<std::pair<std::size_t, std::string>> joined;
  bool goes_on = false;
  for (const Line& line : lines_of(text)) {
    if (!goes_on && begins_file(line.text)) joined.emplace_back(line.number, line.text);
    if (line.is_comment()) continue;
    if (!goes_on) joined.emplace_back(line.number, "");
    std::string& whole = joined.back().second;
    whole += line.text;
    // A backslash can escape another, and white space after it ends the line.
    const char* const after = line.text.data() + line.text.size();
    const bool at_end = after == text.data() + text.size() || *after == '\n' || *after == '\r';
    goes_on = at_end && (line.text.size() - (line.text.find_last_not_of('\\') + 1)) % 2 == 1;
    if (goes_on) whole.back() = ' ';
  }
  return joined;
}

}  // namespace

Strings Assignment::words() const {
  Strings found(1);
  char quote = 0;
  for (const char letter : value) {
    if (quote == 0 && (letter == ' ' || letter == '\t')) {
      found.emplace_back();
    } else if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else {
      found.back() += letter;
    }
  }
  if (quote != 0) found.pop_back();  // systemd stops at a quote that never ends
  std::erase(found, "");
  return found;
}

Result<std::vector<UnitText>> find_drop_ins(const Path& unit, const std::vector<UnitText>& given) {
  std::map<std::string, UnitText> by_name;
  for (const UnitText& each : given) by_name.emplace(Path(each.file).filename(), each);
  std::error_code error;
  const std::string own = std::filesystem::absolute(unit, error).lexically_normal().parent_path();
  const Strings folders =
      sys::has_word(kSystemFolders, own) ? sys::split(kSystemFolders) : Strings{unit.parent_path()};
  for (const std::string& name :
       unit.extension() == ".service" ? drop_in_names(unit.filename()) : Strings()) {
    for (const std::string& folder : folders) {
      const Path drop_ins = Path(folder) / (name + ".d");
      for (const auto& entry : std::filesystem::directory_iterator(drop_ins, error)) {
        const std::string file = entry.path().filename();
        if (!file.ends_with(".conf") || file.starts_with('.') || by_name.contains(file)) continue;
        // A link to /dev/null hides a drop-in of its name.
        UnitText& found = by_name[file] = {entry.path()};
        if (!entry.is_regular_file(error)) continue;
        ESC_LET(found.text, sys::read_file(entry.path(), kMaxFileSize));
      }
      if (error == std::errc::permission_denied)
        return fail("{}: {}", drop_ins.string(), error.message());
    }
  }
  std::vector<UnitText> sorted;
  sorted.reserve(by_name.size());
  for (auto& [name, each] : by_name) sorted.push_back(std::move(each));
  return sorted;
}

Result<Unit> Unit::parse(const std::vector<UnitText>& files, Assertion& into) {
  Unit unit(into);
  for (const UnitText& file : files) ESC_TRY(unit.read(file));
  if (unit.origin_.line == 0) unit.origin_ = {into.file, 1, "no [Service]"};
  return unit;
}

Status Unit::read(const UnitText& file) {
  std::string_view text = file.text;
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (text.find('\0') != text.npos)
    return fail("{}: this is binary or UTF-16; save it as UTF-8", file.file);
  std::string section;
  std::size_t count = 0;
  for (const auto& [number, whole] : join_lines(text)) {
    const std::string_view line = sys::trim(whole);
    if (begins_file(line)) section.clear();
    if (line.empty() || begins_file(line)) continue;
    const std::size_t equals = line.find('=');
    const std::string key(sys::trim(line.substr(0, equals)));
    // A command may hold the same marks for a program of its own.
    if (has_template_mark(key) ||
        (section == "[Service]" && !key.starts_with("Exec") && !key.starts_with("Environment"))) {
      ESC_TRY(refuse_template({{number, line}}, file.file));
    }
    if (line.starts_with('[')) {
      if (!line.ends_with(']'))
        return fail("{}:{}: expected a section such as [Service]", file.file, number);
      section = line;
      if (section == "[Service]" && origin_.line == 0) origin_ = {file.file, number, section};
    } else if (equals == line.npos) {
      into_->warn(file.file, number, "systemd skips this line, which has no \"=\"");
    } else if (section == "[Service]" || (section == "[Unit]" && key == "JoinsNamespaceOf")) {
      if (++count > kMostAssignments)
        return fail("{}:{}: more than {} settings", file.file, number, kMostAssignments);
      constexpr std::size_t kLongestCited = 100;
      const std::string value(sys::trim(line.substr(equals + 1)));
      settings_[current_name(key)].push_back(
          {value, {file.file, number, std::format("{}={}", key, value).substr(0, kLongestCited)}});
    } else if (section.empty()) {
      into_->warn(file.file, number, "systemd skips this line, which is in no section");
    } else if (is_hardening(key)) {
      into_->warn(file.file, number,
                  std::format("{}= counts only under [Service], not {}", key, section));
    }
  }
  return {};
}

std::vector<Assignment> Unit::all(std::string_view key) const {
  const auto found = settings_.find(key);
  return found == settings_.end() ? std::vector<Assignment>() : found->second;
}

std::vector<Assignment> Unit::list(std::string_view key) const {
  std::vector<Assignment> kept;
  for (const Assignment& each : all(key)) each.value.empty() ? kept.clear() : kept.push_back(each);
  return kept;
}

std::optional<Assignment> Unit::last(std::string_view key) const {
  const std::vector<Assignment> kept = list(key);
  return kept.empty() ? std::nullopt : std::optional(kept.back());
}

Cited<std::string> Unit::choice(std::string_view key, std::string_view others) const {
  Cited<std::string> chosen{"no", lacks(std::format("{}=", key))};
  for (const Assignment& each : all(key)) {
    // Some of these settings ignore an empty value, and others are reset by it.
    const std::optional<bool> on = each.value.empty() ? false : parse_unit_boolean(each.value);
    if (on) {
      chosen = {*on ? "yes" : "no", each.origin};
    } else if (sys::has_word(others, each.value)) {
      chosen = {each.value, each.origin};
    } else {
      warn_of_invalid(each, each.value);
    }
  }
  return chosen;
}

Cited<bool> Unit::flag(std::string_view key) const {
  Cited<std::string> chosen = choice(key);
  return {chosen.value == "yes", std::move(chosen.origin)};
}

Origin Unit::lacks(std::string_view what) const {
  return {origin_.file, origin_.line, std::format("[Service] has no {}", what)};
}

void Unit::warn_of_invalid(const Assignment& assignment, std::string_view word) const {
  const Origin& at = assignment.origin;
  into_->warn(at.file, at.line,
              std::format("systemd skips \"{}\", which is no value of {}", word,
                          at.path.substr(0, at.path.find('=') + 1)));
}

std::optional<bool> parse_unit_boolean(std::string value) {
  std::ranges::transform(value, value.begin(), [](unsigned char c) { return std::tolower(c); });
  if (sys::has_word("1 yes y true t on", value)) return true;
  return sys::has_word("0 no n false f off", value) ? std::optional(false) : std::nullopt;
}

}  // namespace esc::policy
