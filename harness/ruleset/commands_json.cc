#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/ruleset/commands.h"

namespace esc::ruleset {
namespace {

using nlohmann::json;

// Null if it is not there.
json member(const json& object, const char* key) {
  return object.is_object() ? object.value(key, json()) : json();
}

void add_elements(json& set, const json& all, Strings& commands) {
  for (std::size_t at = 0; at < all.size(); at += kElementsPerCommand) {
    json element{{"family", set["family"]}, {"table", set["table"]}, {"name", set["name"]}};
    for (std::size_t i = at; i < std::min(at + kElementsPerCommand, all.size()); ++i)
      element["elem"].push_back(all[i]);
    commands.push_back(json{{"add", {{"element", element}}}}.dump());
  }
}

void name_long_lists(json& rule, Strings& commands) {
  if (!member(rule, "expr").is_array()) return;
  for (json& statement : rule["expr"]) {
    const json match = member(statement, "match");
    const json list = member(member(match, "right"), "set");
    const json protocol = member(member(member(match, "left"), "payload"), "protocol");
    const json field = member(member(member(match, "left"), "payload"), "field");
    if (!list.is_array() || list.size() <= kElementsPerCommand || !protocol.is_string() ||
        !field.is_string())
      continue;
    const std::string_view type = set_type(protocol.get<std::string>(), field.get<std::string>());
    if (type.empty()) continue;
    const std::string name = new_set_name();
    json set{{"family", rule["family"]},
             {"table", rule["table"]},
             {"name", name},
             {"type", type},
             {"flags", {"interval"}}};
    commands.push_back(json{{"add", {{"set", set}}}}.dump());
    add_elements(set, list, commands);
    statement["match"]["right"] = "@" + name;
  }
}

}  // namespace

Result<Strings> split_json(std::string_view ruleset) {
  json root = json::parse(ruleset, nullptr, /*allow_exceptions=*/false);
  if (!member(root, "nftables").is_array()) return fail("it is no list of commands");
  Strings commands;
  for (json& command : root["nftables"]) {
    json& object = member(command, "add").is_object() ? command["add"] : command;
    if (!object.is_object() || object.empty() || !object.front().is_object()) continue;
    json& value = object.front();
    if (object.contains("rule")) name_long_lists(value, commands);
    const json elements = member(value, "elem");
    if (elements.is_array()) value.erase("elem");
    if (!elements.is_array() || !object.contains("element")) commands.push_back(command.dump());
    if (elements.is_array()) add_elements(value, elements, commands);
  }
  return commands;
}

}  // namespace esc::ruleset
