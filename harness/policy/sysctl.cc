#include "harness/policy/sysctl.h"

#include <algorithm>

namespace esc::policy {
namespace {

using model::Verdict;

struct SysctlLine {
  std::string name;  // with dots; it may be a pattern
  std::string_view value;
  std::size_t line = 0;
};

std::optional<SysctlLine> parse_setting(std::string_view text, std::size_t line) {
  // A leading dash has errors ignored.
  if (text.starts_with('-')) text.remove_prefix(1);
  if (text.starts_with('/')) text.remove_prefix(1);
  const std::size_t equals = text.find('=');
  std::string name(sys::trim(text.substr(0, equals)));
  std::ranges::replace(name, '/', '.');
  if (equals == text.npos || name.find_first_of(" \t") != name.npos || !name.contains("."))
    return std::nullopt;
  return SysctlLine{name, sys::trim(text.substr(equals + 1)), line};
}

bool is_setting(std::string_view text) {
  const std::optional<SysctlLine> setting = parse_setting(text, 0);
  return setting && sys::has_word("abi crypto debug dev fs kernel net sunrpc user vm",
                                  setting->name.substr(0, setting->name.find('.')));
}

// `sysctl -a` says so of a setting that it may not read.
bool is_skipped(const Line& line) {
  return line.text.empty() || line.is_comment() || line.text.starts_with("sysctl: ");
}

// Blocked if the value is one that refuses.
std::string value_key(const wire::Sysctl& sysctl) {
  return std::format("sysctl:{}:{}:{}", sysctl.name, sysctl.least, sysctl.most);
}

// Blocked if the kernel has what the setting needs: a symbol or a version.
std::string support_key(std::string_view need) { return std::format("kernel:{}", need); }

Ruling judge_value(const wire::Sysctl& sysctl, const SysctlLine& setting, const Assertion& file) {
  const Place place = file.at(setting.line, std::format("{} = {}", setting.name, setting.value));
  const std::optional<int> value = sys::parse_number<int>(setting.value);
  if (setting.name != sysctl.name) return place.leaves("only systemd applies a pattern");
  if (setting.value.starts_with('$')) return place.leaves("this value depends on the environment");
  if (!value || std::to_string(*value) != setting.value)
    return place.leaves("this is no plain whole number");
  return *value >= sysctl.least && *value <= sysctl.most ? place.blocks("a sysctl")
                                                         : place.allows();
}

std::vector<unsigned> version_of(std::string_view text) {
  std::vector<unsigned> numbers;
  for (const std::string& part : sys::split(text, ".-+"))
    numbers.push_back(sys::parse_number<unsigned>(part).value_or(0));
  return numbers;
}

bool is_ruled(const MaybeRuling& ruling, Verdict verdict) {
  return ruling && ruling->verdict == verdict;
}

// Whether the files say that the sandbox can write to /proc/sys.
bool can_change_sysctls(const Facts& facts, wire::RequirementsList vectors) {
  return std::ranges::any_of(vectors, [&](const wire::Requirements& vector) {
    return vector.files.folders == "/proc/sys" &&
           is_ruled(look_up(facts, vector.id), Verdict::open);
  });
}

MaybeRuling judge_sysctl(const Facts& facts, wire::RequirementsList vectors,
                         const wire::Sysctl& sysctl) {
  MaybeRuling set = look_up(facts, value_key(sysctl));
  if (!is_ruled(set, Verdict::blocked)) return set;
  Ruling worst = *set;
  const auto unless = [&](Verdict verdict, const std::string& why) {
    const Ruling other{.verdict = verdict, .source = set->source, .caveat = why};
    if (is_worse(other, worst)) worst = other;
  };
  for (const std::string& name : sys::split(sysctl.exempt)) {
    const MaybeRuling held = look_up(
        facts, sysctl.over == wire::Over::host ? host_capability_key(name) : capability_key(name));
    if (is_ruled(held, Verdict::open))
      unless(Verdict::open, std::format("{} lets {} by", sysctl.name, name));
    if (!is_ruled(held, Verdict::blocked))
      unless(Verdict::not_run,
             std::format("this lets {} by; give the sandbox's own file too", name));
  }
  for (const std::string_view need : {sysctl.only_with, sysctl.since}) {
    if (need.empty() || is_ruled(look_up(facts, support_key(need)), Verdict::blocked)) continue;
    unless(Verdict::not_run, std::format("this needs {}{}; no kernel .config shows that",
                                         need == sysctl.since ? "Linux " : "CONFIG_", need));
  }
  if (!sysctl.doubt.empty()) unless(Verdict::not_run, std::string(sysctl.doubt));
  if (!sysctl.final && can_change_sysctls(facts, vectors))
    unless(Verdict::not_run, "the sandbox may be able to change this setting");
  return worst;
}

}  // namespace

bool is_sysctl_file(const std::vector<Line>& lines) {
  const auto first = std::ranges::find_if_not(lines, is_skipped);
  if (first != lines.end()) return is_setting(first->text);
  return std::ranges::any_of(lines, [](const Line& line) {
    return line.is_comment() && is_setting(sys::trim(line.text.substr(1)));
  });
}

Status read_sysctl(Assertion& into, bool after_byte_order_mark) {
  std::vector<SysctlLine> settings;
  for (const Line& line : lines_of(into.text)) {
    // systemd keeps a name after a dash, with no value, out of patterns.
    if (is_skipped(line) || (line.text.starts_with('-') && !line.text.contains("="))) continue;
    ESC_TRY(refuse_template({line}, into.file));
    std::optional<SysctlLine> setting = parse_setting(line.text, line.number);
    if (!setting) return fail("{}:{}: expected NAME = VALUE or a comment", into.file, line.number);
    settings.push_back(*std::move(setting));
  }
  std::map<std::string_view, const SysctlLine*> last;
  for (const wire::Requirements& vector : into.vectors) {
    for (const wire::Sysctl& sysctl : vector.sysctls) {
      const auto [found, is_new] = last.emplace(sysctl.name, nullptr);
      for (std::size_t i = 0; is_new && i < settings.size(); ++i) {
        const std::string& name = settings[i].name;
        const bool is_pattern = name.find_first_of("*?[") != name.npos;
        if (is_pattern ? sys::glob_match(name, sysctl.name) : name == sysctl.name)
          found->second = &settings[i];
      }
      if (found->second == nullptr) continue;
      into.facts[value_key(sysctl)] =
          after_byte_order_mark && found->second->line == 1
              ? into.at(1, sysctl.name)
                    .leaves("sysctl takes the byte order mark for part of the name")
              : judge_value(sysctl, *found->second, into);
    }
  }
  return {};
}

void record_sysctl_support(const std::function<MaybeRuling(const std::string&)>& about,
                           Assertion& into) {
  // "# Linux/x86 6.1.0 Kernel Configuration"
  constexpr std::size_t kHeaderSize = 300;
  const Strings header = sys::split(std::string_view(into.text).substr(0, kHeaderSize), " \r\n");
  const auto mark = std::ranges::find_if(
      header, [](const std::string& word) { return word.starts_with("Linux/"); });
  const std::vector<unsigned> version =
      header.end() - mark < 2 ? std::vector<unsigned>() : version_of(mark[1]);
  const Place place = into.at(1, "the kernel");
  for (const wire::Requirements& vector : into.vectors) {
    for (const wire::Sysctl& sysctl : vector.sysctls) {
      if (!sysctl.since.empty() && version >= version_of(sysctl.since))
        into.facts[support_key(sysctl.since)] = place.blocks("");
      if (!sysctl.only_with.empty() &&
          is_ruled(about(std::string(sysctl.only_with)), Verdict::open)) {
        into.facts[support_key(sysctl.only_with)] = place.blocks("");
      }
    }
  }
}

MaybeRuling judge_sysctls(const Facts& facts, wire::RequirementsList vectors,
                          const wire::Requirements& vector) {
  std::vector<MaybeRuling> layers;
  layers.reserve(vector.sysctls.size());
  for (const wire::Sysctl& sysctl : vector.sysctls)
    layers.push_back(judge_sysctl(facts, vectors, sysctl));
  return in_series(layers);
}

std::string unsettled_defences(const Facts& facts, const wire::Requirements& vector) {
  std::string defences(vector.other_defence);
  for (const wire::Sysctl& sysctl : vector.sysctls) {
    if (!facts.contains(value_key(sysctl))) continue;
    const std::string name(sysctl.name);
    for (const std::string& words : {name + " or ", " or " + name, name}) {
      if (const std::size_t at = defences.find(words); at != defences.npos)
        defences.erase(at, words.size());
    }
  }
  return defences;
}

}  // namespace esc::policy
