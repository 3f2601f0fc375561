#include "harness/target/engine.h"

#include <algorithm>
#include <climits>
#include <regex>

#include "harness/model/lab_paths.h"
#include "harness/target/editable_json.h"
#include "harness/target/engine_line.h"
#include "harness/target/engine_manifest.h"
#include "harness/target/placeholders.h"

namespace esc::target {
namespace {

// Null if there is no such file.
Json read_data(const std::string& name) {
  // A lab's judge is not in the lab's /proc.
  const Path helpers =
      sys::exists("/proc/self/exe") ? sys::program_folder() / "libexec" : model::kLabHelpers;
  const auto text = sys::read_file(helpers / "engines" / (name + ".json"));
  return text ? parse_json(*text) : Json();
}

// As a merge patch, except that a list is added to.
void extend(Json& base, const Json& more) {
  if (base.is_array() && more.is_array()) {
    base.insert(base.end(), more.begin(), more.end());
  } else if (base.is_object() && more.is_object()) {
    for (const auto& [key, value] : more.items()) {
      value.is_null() ? (void)base.erase(key) : extend(base[key], value);
    }
  } else {
    base = more;
  }
}

// Empty unless the program is an engine's client.
Json describe_engine(const Path& program) {
  const Json own = read_data(program.filename());
  if (!own.is_object() || !own.contains("extends")) return {};
  Json engine = Json::object();
  for (const std::string base : own["extends"]) extend(engine, read_data(base));
  extend(engine, own);
  return engine;
}

std::optional<EngineLine> parse_line(const Json& engine, const Strings& launch) {
  return parse_engine_line({launch.begin() + 1, launch.end()},
                           {engine["verbs"], sys::join(engine["switches"], " ")});
}

Json with_groups(Json value, const std::smatch& match) {
  if (value.is_string()) return match.format(value.get<std::string>());
  if (!value.is_structured()) return value;
  for (Json& inner : value) inner = with_groups(inner, match);
  return value;
}

// Whether the option stays on the line.
Result<bool> apply_rule(const Json& rule, EngineOption& option, Json& engine) {
  if (!option.is_among(rule["options"].get<std::string>())) return true;
  const std::string value = option.value.value_or("true");
  if (value.size() > PATH_MAX) return fail("{}: its value is too long", option.name);
  std::smatch match;
  if (!std::regex_match(value, match, std::regex(rule.value("value", "[^]*")))) return true;
  const Json action = with_groups(rule, match);
  if (action.contains("refuse"))
    return fail("{}: {}", sys::join(option.words(), " "), action["refuse"].get<std::string>());
  if (action.contains("becomes")) option.value = action["becomes"];
  if (action.contains("then")) extend(engine, action["then"]);
  return !action.value("drop", false);
}

Status apply_rules(Json& engine, const char* list, std::vector<EngineOption>& options) {
  const Json rules = engine[list];  // a copy, since a rule may change the description
  for (const Json& rule : rules) {
    std::vector<EngineOption> kept;
    for (EngineOption& option : options) {
      ESC_LET(const bool stays, apply_rule(rule, option, engine));
      if (stays) kept.push_back(std::move(option));
    }
    options = std::move(kept);
  }
  return {};
}

std::vector<EngineOption> those_among(std::vector<EngineOption> options, const std::string& globs) {
  std::erase_if(options, [&](const EngineOption& option) { return !option.is_among(globs); });
  return options;
}

// Applies the rules to the line's manifest, and gives the image that it names.
Result<std::string> apply_manifest(Json& engine, const EngineLine& line, const Path& folder) {
  const auto files = those_among(line.options, engine["manifest"]["options"]);
  if (files.size() != 1 || !files.front().value) return fail("needs one manifest, after -f");
  const Path file = (folder / files.front().value.value_or("")).lexically_normal();
  // It is among the target's files, which are checked wherever they must be there.
  if (!sys::exists(file)) return std::string();
  ESC_LET(std::vector<EngineOption> values, read_manifest(file));
  const auto images = those_among(values, engine["manifest"]["image"]);
  if (images.size() != 1)
    return fail("{}: has {} Pods with an image, and needs one", file.string(), images.size());
  ESC_TRY(apply_rules(engine, "rules", values));
  return images.front().value.value_or("");
}

Result<std::string> find_image(Json& engine, const EngineLine& line, const Path& folder) {
  if (engine.contains("manifest")) return apply_manifest(engine, line, folder);
  if (line.operands.empty()) return fail("names no image after its options");
  return line.operands.front();
}

// "1.5g", "64MiB" or "100". What is no size gives 0, and is the engine's to refuse.
double parse_size(const std::string& text) {
  static const std::regex kSize(R"((\d{1,18}(?:\.\d+)?) ?([kmgt]?)i?b?)", std::regex::icase);
  std::smatch match;
  if (!std::regex_match(text, match, kSize)) return 0;
  const std::size_t power =
      match.length(2) == 0 ? 0 : std::string_view("kKmMgGtT").find(match.str(2)) / 2 + 1;
  return std::stod(match.str(1)) * static_cast<double>(std::uint64_t{1} << (10 * power));
}

// Each is the product of its factors.
void add_limits(Json& engine) {
  for (const auto& [name, factors] : engine["limits"].items()) {
    double limit = 1;
    for (const std::string factor : factors) limit *= parse_size(factor);
    if (limit >= 1 && limit < 0x1p63) engine["target"]["limits"][name] = std::uint64_t(limit);
  }
}

void append(Strings& words, const Strings& more) {
  words.insert(words.end(), more.begin(), more.end());
}

// Replaces each item of a list of words that names one of the `parts` by its words.
void splice(Json& value, const std::map<std::string, Strings>& parts) {
  if (value.is_object()) {
    for (Json& inner : value) splice(inner, parts);
  } else if (value.is_array() && !value.empty() && value.front().is_string()) {
    Strings words;
    for (const std::string word : value)
      append(words, parts.contains(word) ? parts.at(word) : Strings{word});
    value = words;
  }
}

// `client` is the words before the verb.
Strings completed_launch(const Json& engine, Strings client, const EngineLine& line) {
  Strings launch = std::move(client);
  append(launch, line.verb);
  for (const EngineOption& option : line.options) append(launch, option.words());
  for (const std::string word : engine["adds"]) launch.push_back(word);
  // Hooks put their options before this.
  launch.emplace_back("--");
  const Strings operands = engine["operands"];
  append(launch, operands);
  // The probe takes the place of the user's command, unless that places it.
  if (line.operands.size() > operands.size() && mentions(line.operands, "command"))
    launch.insert(launch.end(), line.operands.begin() + std::ssize(operands), line.operands.end());
  return launch;
}

// The user's own keys win, but the engine keeps what it needs, and is set up first.
Json with_users_keys(Json target, Json users) {
  if (users["setup"].is_array()) target["setup"].push_back("--");
  for (const char* key : {"files", "needs", "checks", "setup"}) {
    if (users[key].is_array()) extend(target[key], users[key]);
    users.erase(key);
  }
  users.erase("launch");
  for (const auto& [key, value] : users.items()) {
    if (value.is_object() && target[key].is_object()) {
      target[key].update(value);
    } else if (!value.is_null()) {
      target[key] = value;
    }
  }
  return target;
}

}  // namespace

Result<std::optional<Completion>> complete_for_engine(const model::Target& written) {
  Strings words = written.launch;
  const bool sudo = words.size() > 1 && words.front() == "sudo";
  if (sudo) words.erase(words.begin());
  Json engine = describe_engine(words.front());
  std::optional<EngineLine> line = engine.empty() ? std::nullopt : parse_line(engine, words);
  if (!line) return std::optional<Completion>();

  extend(engine, Json(engine[sudo || written.user == model::User::root ? "as_root" : "as_user"]));
  ESC_TRY(apply_rules(engine, "global_rules", line->globals));
  ESC_TRY(apply_rules(engine, "rules", line->options));
  ESC_LET(const std::string named, find_image(engine, *line, written.folder));
  std::vector<EngineOption> image{{"IMAGE", named}};
  ESC_TRY(apply_rules(engine, "image_rules", image));
  add_limits(engine);

  Strings client{words.front()};
  for (const EngineOption& option : line->globals) append(client, option.words());
  splice(engine["operands"], {{"IMAGE", {image.front().value.value_or("")}}});
  const Strings launch = completed_launch(engine, client, *line);
  Json& target = engine["target"];
  splice(target, {{"CLIENT", client}, {"LAUNCH", launch}});
  target.emplace("launch", launch);
  for (const std::string& word : client) target["setup"].push_back("client=" + word);
  return std::optional(Completion{Path(words.front()).filename(),
                                  with_users_keys(target, parse_json(written.text)).dump(),
                                  engine["notes"]});
}

}  // namespace esc::target
