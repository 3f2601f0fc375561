#include "harness/policy/settings.h"

#include <algorithm>
#include <cmath>

#include "harness/policy/json_keys.h"
#include "harness/policy/oci.h"
#include "harness/policy/templates.h"

namespace esc::policy {
namespace {

// "$$" is a dollar sign.
bool has_variable(std::string_view text) {
  for (std::size_t at = 0; (at = text.find('$', at)) != text.npos; at += 2) {
    if (at + 1 < text.size() && text[at + 1] != '$') return true;
  }
  return false;
}

}  // namespace

std::optional<double> parse_size(const std::string& text, std::string_view units) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  const std::string_view unit = sys::trim(end);
  const std::size_t power = unit.empty() ? 0 : units.find(unit);
  if (end == text.c_str() || unit.size() > 1 || power == units.npos) return std::nullopt;
  return number * std::pow(1024, power);
}

Origin origin_of(const sys::Node& node) { return {node.file(), node.line(), node.path()}; }

Origin origin_of(const sys::Node& object, std::string_view key) {
  if (object[key]) return origin_of(object[key]);
  Origin origin = origin_of(object);
  origin.path += std::format("{}no {}", origin.path.empty() ? "" : " has ", key);
  return origin;
}

bool Settings::varies(const sys::Node& node, Reach reach) const {
  // `docker inspect` prints values as they were used.
  if (node.type() != sys::JsonType::string || file_.format == Format::docker_inspect) return false;
  const std::string value = node.text();
  const bool is_template = has_template_mark(value);
  if (!is_template && !has_variable(value)) return false;
  const std::string why = std::format(
      "\"{}\" {}; give {}", value.substr(0, 80),
      is_template ? "is a template that has not been rendered" : "depends on the environment",
      file_.format == Format::compose && !is_template ? "what `docker compose config` prints"
                                                      : "the rendered file");
  container_.doubt(reach, origin_of(node), why);
  file_.warn(node.line(), why);
  return true;
}

std::string Settings::text(const sys::Node& node, Reach reach) const {
  return varies(node, reach) ? "" : node.scalar();
}

bool Settings::flag(const sys::Node& node, bool confining, Reach reach) const {
  if (varies(node, reach)) return confining;
  if (node.type() != sys::JsonType::string) return node.boolean();
  // The words that YAML 1.2 has were quoted, and the API server takes no text for them.
  if (file_.format == Format::kubernetes && sys::has_word("true false", node.text()))
    node.reject("expected true or false, without quotes");
  if (sys::has_word("true True TRUE yes Yes YES y Y on On ON", node.text())) return true;
  if (!sys::has_word("false False FALSE no No NO n N off Off OFF", node.text())) {
    node.reject("expected true or false, found \"" + node.text() + "\"");
  }
  return false;
}

Cited<bool> Settings::flag(const sys::Node& object, std::string_view key, bool confining,
                           Reach reach) const {
  return {flag(object[key], confining, reach), origin_of(object, key)};
}

bool Settings::limits(const sys::Node& node, double endless) const {
  if (!node || varies(node, Reach::limits)) return static_cast<bool>(node);
  // Compose takes "1gb" and Kubernetes "1Gi".
  std::string value = node.scalar();
  std::ranges::transform(value, value.begin(), [](unsigned char c) { return std::toupper(c); });
  value.erase(value.find_last_not_of("IB") + 1);
  const std::optional<double> size = parse_size(value, "BKMGTPE");
  if (!size)
    node.reject("expected a number with an optional unit, found \"" + node.scalar() + "\"");
  return size > 0 && size < endless;
}

bool Settings::limits_bytes(const sys::Node& node) const { return limits(node, kEndlessBytes); }

bool Settings::limits_pids(const sys::Node& node) const { return limits(node, kEndlessPids); }

void Settings::allow_keys(const sys::Node& object, std::string_view keys, Reach reach) const {
  if (const MaybeRuling why = find_unknown_key(object, keys, file_)) {
    container_.doubts.try_emplace(reach, *why);
  }
}

void Settings::doubt(const sys::Node& node, Reach reach, std::string_view why) const {
  const bool empty = !node || (node.type() == sys::JsonType::array && node.items().empty()) ||
                     (node.type() == sys::JsonType::object && node.members().empty()) ||
                     (node.type() == sys::JsonType::string && node.text().empty());
  if (!empty) container_.doubt(reach, origin_of(node), why);
}

}  // namespace esc::policy
