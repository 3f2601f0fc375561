#include "harness/policy/container.h"

#include <algorithm>

namespace esc::policy {
namespace {

using sys::JsonType;

// A value of the tree that is being built. A new one keeps its parent's origin unless it is given
// another.
class Value {
 public:
  Value(sys::DocumentState& document, sys::JsonValue& value) : document_(document), value_(value) {}

  Value object(std::string_view key = "") const { return add(key, JsonType::object, ""); }
  Value list(std::string_view key) const { return add(key, JsonType::array, ""); }
  Value text(std::string_view key, std::string_view text) const {
    return add(key, JsonType::string, text);
  }
  Value number(std::string_view key, std::int64_t number) const {
    return add(key, JsonType::number, std::to_string(number));
  }
  Value flag(std::string_view key, bool flag) const {
    return add(key, JsonType::boolean, flag ? "true" : "false");
  }
  void flag(std::string_view key, const Cited<bool>& cited) const {
    flag(key, cited.value).from(cited.origin);
  }
  Value from(const Origin& origin) const {
    if (origin.line != 0) value_.origin = &document_.origins.emplace_back(origin);
    return *this;
  }

 private:
  Value add(std::string_view key, JsonType type, std::string_view scalar) const {
    sys::JsonValue& child =
        document_.values.emplace_back(sys::JsonValue{.type = type,
                                                     .parent = &value_,
                                                     .key = std::string(key),
                                                     .scalar = std::string(scalar),
                                                     .origin = value_.origin});
    value_.children.push_back(&child);
    document_.text.append(key).append(1, '\0').append(scalar).append(1, '\0');
    return {document_, child};
  }

  sys::DocumentState& document_;
  sys::JsonValue& value_;
};

void add_process(const Container& container, const Value& process) {
  process.object("user").number("uid", container.root ? 0 : 1);
  process.flag("noNewPrivileges", container.no_new_privileges);
  process.flag("terminal", container.terminal);
  const Value sets = process.object("capabilities").from(container.capabilities.origin);
  for (const auto& [set, members] : container.capabilities.value) {
    const Value list = sets.list(set);
    for (const auto& [name, origin] : members) list.text("", name).from(origin);
  }
}

void add_namespaces(const Container& container, const Value& system) {
  const Value list = system.list("namespaces");
  for (const auto& [type, sharing] : container.namespaces) {
    const Value entry = list.object().from(sharing.origin);
    entry.text("type", type);
    if (sharing.value == Sharing::own) continue;
    entry.text("path", sharing.value == Sharing::host ? "/proc/self/ns/" + type : "/elsewhere");
  }
}

void add_mounts(const Container& container, const Value& list) {
  for (const ContainerMount& mount : container.mounts) {
    const Value entry = list.object().from(mount.origin);
    entry.text("destination", mount.destination);
    entry.text("type", mount.type);
    entry.text("source", mount.source);
    const Value options = entry.list("options");
    for (const std::string& option : mount.options) options.text("", option);
  }
}

void add_paths(const std::vector<Cited<std::string>>& paths, const Value& list) {
  for (const auto& [path, origin] : paths) list.text("", path).from(origin);
}

// A path stands for those devices of the catalogue that lie there.
std::vector<DeviceGrant> number_devices(const std::vector<DeviceGrant>& grants,
                                        wire::RequirementsList vectors) {
  constexpr int kMiscMajor = 10;
  constexpr int kSomeDynamicMinor = 127;
  std::vector<DeviceGrant> numbered;
  for (const DeviceGrant& grant : grants) {
    if (grant.path.empty()) {
      numbered.push_back(grant);
      continue;
    }
    for (const wire::Requirements& vector : vectors) {
      for (const auto& [path, major, minor] : vector.devices.nodes) {
        if (!sys::within(path, grant.path)) continue;
        numbered.push_back({grant.origin, std::string(path), major == 0 ? kMiscMajor : major,
                            major == 0 ? kSomeDynamicMinor : minor, grant.makes_nodes});
      }
    }
  }
  return numbered;
}

void add_devices(const Container& container, wire::RequirementsList vectors, const Value& nodes,
                 const Value& rules) {
  if (container.denies_devices) {
    const Value rule = rules.object().from(*container.denies_devices);
    rule.flag("allow", false);
    rule.text("access", "rwm");
  }
  for (const DeviceGrant& grant : number_devices(container.devices, vectors)) {
    const auto add_to = [&](const Value& list) {
      const Value entry = list.object().from(grant.origin);
      entry.text("type", "c");
      entry.number("major", grant.major);
      entry.number("minor", grant.minor);
      return entry;
    };
    add_to(rules).flag("allow", true);
    if (grant.makes_nodes) add_to(nodes).text("path", grant.path);
  }
}

// A limit's size decides no row.
void add_limits(const Container& container, const Value& resources) {
  const auto limit = [](const Value& parent, std::string_view key, const Cited<bool>& limited) {
    parent.number(key, limited.value ? 1 : -1).from(limited.origin);
  };
  const Value memory = resources.object("memory");
  limit(memory, "limit", container.memory);
  limit(memory, "swap", container.swap);
  limit(resources.object("pids"), "limit", container.pids);
  const Value throttled =
      resources.object("blockIO").list("throttleWriteBpsDevice").from(container.disk_rate.origin);
  if (container.disk_rate.value) throttled.object().number("rate", 1);
}

}  // namespace

sys::Document to_oci(const Container& container, wire::RequirementsList vectors) {
  const auto document = std::make_shared<sys::DocumentState>();
  sys::JsonValue& top = document->values.emplace_back(sys::JsonValue{.type = JsonType::object});
  const Value config = Value(*document, top).from(container.origin);
  const Value root = config.object("root");
  root.text("path", container.image);
  root.flag("readonly", container.read_only);
  add_process(container, config.object("process"));
  add_mounts(container, config.list("mounts"));
  const Value system = config.object("linux");
  add_namespaces(container, system);
  add_paths(container.masked_paths, system.list("maskedPaths"));
  add_paths(container.read_only_paths, system.list("readonlyPaths"));
  const Value resources = system.object("resources");
  const Value nodes = system.list("devices");
  add_devices(container, vectors, nodes, resources.list("devices"));
  add_limits(container, resources);
  system.object("seccomp").from(container.filter.origin);
  return {document, &top};
}

void add_features_and_doubts(const Container& container, Assertion& into) {
  for (const auto& [feature, ruling] : container.features) into.state(feature, ruling);
  for (const wire::Requirements& vector : into.vectors) {
    for (const auto& [path, why] : container.unsure_masks) {
      if (!sys::has_word(vector.files.paths, path)) continue;
      const auto fact = into.facts.find(vector.id);
      if (fact != into.facts.end() && is_worse(why, fact->second)) fact->second = why;
    }
  }
  for (const auto& [reach, why] : container.doubts) leave_undecided(reach, why, into);
}

}  // namespace esc::policy
