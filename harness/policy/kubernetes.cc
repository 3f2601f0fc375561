#include "harness/policy/kubernetes.h"

#include <algorithm>

#include "harness/policy/json_place.h"

namespace esc::policy {
namespace {

using sys::JsonType;

struct Kind {
  std::string_view names;
  std::string_view path;  // to the Pod
};
constexpr Kind kKinds[] = {
    {"Pod", ""},
    {"PodTemplate", "template"},
    {"Deployment DaemonSet StatefulSet ReplicaSet ReplicationController Job", "spec template"},
    {"CronJob", "spec jobTemplate spec template"},
};

// Another project's resource may have the same kind, and mean something else.
bool is_built_in(const std::string& version) {
  return version.empty() || version == "v1" ||
         sys::has_word("apps batch extensions", version.substr(0, version.find('/')));
}

class Manifest {
 public:
  explicit Manifest(Assertion& into) : into_(into) {}

  // The items of a list such as PodList need not repeat their kind.
  void read(const sys::Document& document, const sys::Node& resource,
            const std::string& implied_kind) {
    if (!has_room(workloads_, resource)) return;
    const std::string kind = implied_kind.empty() ? resource.required("kind").text()
                                                  : resource["kind"].text(implied_kind);
    const auto* const known = std::ranges::find_if(
        kKinds, [&](const Kind& each) { return sys::has_word(each.names, kind); });
    if (kind.ends_with("List") && resource["items"]) {
      for (const sys::Node& item : resource["items"].items())
        read(document, item, kind.substr(0, kind.size() - 4));
    } else if (kind == "SeccompProfile") {
      std::string name = resource.required("metadata").required("name").text();
      if (!name.ends_with(".json")) name += ".json";
      workloads_.profiles.push_back(
          {name, document, resource.required("spec"), /*is_resource=*/true});
    } else if (known != std::end(kKinds) && is_built_in(resource["apiVersion"].text())) {
      read_workload(resource, known->path);
    } else {
      find_pods(resource, place_of(resource, "kind", into_)
                              .leaves("its controller may change the Pods of a " + kind));
    }
  }

  Workloads finish() && {
    if (workloads_.containers.empty() && workloads_.profiles.empty()) {
      into_.warn(1, "no Pod, Pod template or SeccompProfile is in this file, so it decides no row");
    }
    for (Container& container : workloads_.containers) {
      if (unread_) container.doubts.emplace(Reach::everything, *unread_);
    }
    return std::move(workloads_);
  }

 private:
  void read_workload(sys::Node node, std::string_view path) {
    for (const std::string& key : sys::split(path)) node = node.required(key);
    if (node.required("spec")) read_pod(node, std::nullopt, workloads_, into_);
  }

  // What looks like a Pod, anywhere in a resource of another kind.
  void find_pods(const sys::Node& node, const Ruling& doubt) {
    if (node.type() == JsonType::array) {
      for (const sys::Node& item : node.items()) find_pods(item, doubt);
    } else if (node.type() == JsonType::object) {
      const sys::Node spec = node["spec"];
      if (spec.type() == JsonType::object && spec["containers"].type() == JsonType::array) {
        return read_pod(node, doubt, workloads_, into_);
      }
      if (node["image"].type() == JsonType::string && node["securityContext"] && !unread_) {
        unread_ = place_of(node, "securityContext", into_)
                      .leaves("this container is in no Pod, and was not read");
        into_.warn(node.line(),
                   "this container is in no Pod or Pod template, so no row is blocked");
      }
      for (const sys::Node& member : node.members()) find_pods(member, doubt);
    }
  }

  Assertion& into_;
  std::optional<Ruling> unread_;  // why a container of another kind's resource was not judged
  Workloads workloads_{.engines = {Runtime::containerd, Runtime::cri_o}};
};

}  // namespace

Workloads read_kubernetes(const std::vector<sys::Document>& documents, Assertion& into) {
  Manifest manifest(into);
  for (const sys::Document& document : documents) manifest.read(document, document.root(), "");
  return std::move(manifest).finish();
}

}  // namespace esc::policy
