#include "harness/advice/recipes.h"

#include "harness/sys/yaml.h"
#include "harness/target/load.h"

namespace esc::advice {
namespace {

Json json_of(const sys::Node& node) {
  using sys::JsonType;
  if (!node) return nullptr;
  if (node.type() == JsonType::string) return node.text();
  if (node.type() == JsonType::object) {
    Json members = Json::object();
    for (const sys::Node& member : node.members()) members[member.key()] = json_of(member);
    return members;
  }
  if (node.type() == JsonType::array) {
    Json items = Json::array();
    for (const sys::Node& item : node.items()) items.push_back(json_of(item));
    return items;
  }
  const Json scalar = Json::parse(node.scalar(), nullptr, false);
  return scalar.is_discarded() ? Json(node.scalar()) : scalar;
}

}  // namespace

Result<Json> read_json(const Path& file) {
  ESC_LET(const sys::Document document, sys::Document::load(file, target::kMaxFileSize));
  return Json::parse(document.text(), nullptr, false, true);
}

Result<Json> read_manifest(const Path& file) {
  ESC_LET(std::string text, sys::read_file(file, target::kMaxFileSize));
  ESC_LET(const auto documents,
          sys::parse_yaml(std::move(text), file, sys::LateMerge::is_an_error));
  Json items = Json::array();
  for (const sys::Document& document : documents) items.push_back(json_of(document.root()));
  return items.size() == 1 ? items.front()
                           : Json{{"apiVersion", "v1"}, {"kind", "List"}, {"items", items}};
}

}  // namespace esc::advice
