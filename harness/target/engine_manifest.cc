#include "harness/target/engine_manifest.h"

#include "harness/sys/yaml.h"
#include "harness/target/load.h"

namespace esc::target {
namespace {

void add_scalars(const sys::Node& node, const std::string& path, std::vector<EngineOption>& all) {
  const std::string prefix = path.empty() ? "" : path + ".";
  if (node.type() == sys::JsonType::object) {
    for (const sys::Node& member : node.members()) add_scalars(member, prefix + member.key(), all);
  } else if (node.type() == sys::JsonType::array) {
    int index = 0;
    for (const sys::Node& item : node.items())
      add_scalars(item, prefix + std::to_string(index++), all);
  } else if (node) {
    all.push_back({path, node.scalar()});
  }
}

}  // namespace

Result<std::vector<EngineOption>> read_manifest(const Path& file) {
  ESC_LET(std::string text, sys::read_file(file, kMaxFileSize));
  ESC_LET(const auto documents,
          sys::parse_yaml(std::move(text), file, sys::LateMerge::is_an_error));
  std::vector<EngineOption> all;
  for (const sys::Document& document : documents) add_scalars(document.root(), "", all);
  return all;
}

}  // namespace esc::target
