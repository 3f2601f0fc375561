// What a container engine makes of the options that Kubernetes, Compose and Docker's API share.
#pragma once

#include "harness/policy/settings.h"

namespace esc::policy {

struct EngineOptions {
  Cited<bool> privileged{};
  std::vector<sys::Node> added_capabilities;
  std::vector<sys::Node> dropped_capabilities;
  std::optional<Origin> unmasked;  // nothing in /proc and /sys is masked or read-only
  std::optional<Origin> writable_cgroups;
  bool lists_masks = false;  // the container has its masked and read-only paths already
};

// Completes a container with the engine's namespaces, mounts, masks, devices and capabilities.
void apply_engine(const EngineOptions& options, const Settings& settings);

// "host", "container:NAME" and the like.
void read_namespace_mode(const std::string& type, const sys::Node& object, std::string_view key,
                         const Settings& settings);
// "USER[:GROUP]". With none, the image decides, and may say root.
void read_user(const sys::Node& user, const Settings& settings);
void read_security_options(const sys::Node& list, EngineOptions& options, const Settings& settings);
// "c 10:232 rwm"
void read_device_rules(const sys::Node& list, const Settings& settings);
void add_device(const sys::Node& entry, const std::string& host_path, const Settings& settings);
// `options` are those of an OCI mount. A bind is recursive and private unless they say otherwise.
void add_bind(const sys::Node& entry, const std::string& source, const std::string& destination,
              Strings options, const Settings& settings);
// Leaves all in doubt for one that an engine or runtime acts on.
void check_annotation(const std::string& key, const sys::Node& node, const Settings& settings);
void check_runtime_name(const sys::Node& name, const Settings& settings);

}  // namespace esc::policy
