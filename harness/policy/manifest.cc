#include "harness/policy/manifest.h"

#include "harness/policy/compose.h"
#include "harness/policy/kubernetes.h"
#include "harness/sys/yaml.h"

namespace esc::policy {
namespace {

// Citing an item takes time in proportion to its list.
void check_sizes(const sys::Node& node) {
  constexpr std::size_t kMostItems = 2000;
  if (node.type() < sys::JsonType::array) return;
  const std::vector<sys::Node> children =
      node.type() == sys::JsonType::array ? node.items() : node.members();
  if (children.size() > kMostItems)
    return node.reject(std::format("more than {} entries", kMostItems));
  for (const sys::Node& child : children) check_sizes(child);
}

}  // namespace

std::optional<Format> recognise_manifest(const sys::Node& root) {
  const bool listed = root.type() == sys::JsonType::array && !root.items().empty();
  const sys::Node first = listed ? root.items().front() : root;
  if (first.type() != sys::JsonType::object) return std::nullopt;
  if (first["HostConfig"]) return Format::docker_inspect;
  if (listed) return std::nullopt;
  if (root["apiVersion"] && root["kind"]) return Format::kubernetes;
  return root["services"] ? std::optional(Format::compose) : std::nullopt;
}

std::optional<Format> recognise_yaml(const std::vector<Line>& lines) {
  std::optional<Format> format;
  for (const Line& line : lines) {
    const std::size_t colon = line.text.find(':');
    if (colon == std::string_view::npos) continue;
    const std::string_view key = sys::trim(line.text.substr(0, colon));
    if (sys::has_word(R"(apiVersion "apiVersion" 'apiVersion')", key))
      return format.value_or(Format::kubernetes);
    if (sys::has_word(R"(services "services" 'services')", key)) format = Format::compose;
  }
  return format;
}

Status read_manifest(const std::vector<sys::Document>& documents, Assertion& into) {
  const sys::Node root = documents.front().root();
  if (into.format == Format::compose && documents.size() > 1) {
    documents[1].root().reject(
        "Compose merges this document into the first; give what `docker compose config` prints");
  }
  for (const sys::Document& document : documents) check_sizes(document.root());
  ESC_TRY(documents.front().status());
  Workloads workloads = into.format == Format::kubernetes ? read_kubernetes(documents, into)
                        : into.format == Format::compose  ? read_compose(root, into)
                                                          : read_docker_inspect(root, into);
  ESC_TRY(documents.front().status());
  return judge_workloads(std::move(workloads), into);
}

Status read_yaml_manifest(Assertion& into) {
  const auto documents = sys::parse_yaml(
      into.text, into.file,
      into.format == Format::kubernetes ? sys::LateMerge::is_an_error : sys::LateMerge::yields);
  if (!documents) {
    ESC_TRY(refuse_template(lines_of(into.text), into.file));
    return documents.error();
  }
  const auto format =
      documents->empty() ? std::nullopt : recognise_manifest(documents->front().root());
  if (!format) {
    return fail(R"({}: YAML with neither "apiVersion" and "kind" nor "services" at its top)",
                into.file);
  }
  into.format = *format;
  return read_manifest(*documents, into);
}

}  // namespace esc::policy
