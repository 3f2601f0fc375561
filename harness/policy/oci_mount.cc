#include "harness/policy/oci_mount.h"

namespace esc::policy {

Path normal(const std::string& path) {
  const Path clean = (Path("/") / path).lexically_normal();
  return clean.has_filename() || clean == "/" ? clean : clean.parent_path();
}

Mount read_mount(const sys::Node& node) {
  const std::string type = node["type"].text();
  Mount mount{.node = node,
              .destination = normal(node.required("destination").text()),
              .bind = type == "bind"};
  std::optional<bool> throughout;  // runc applies it last, over ro and rw
  for (const std::string& option : node["options"].texts()) {
    if (option == "bind" || option == "rbind") mount.bind = true;
    if (option == "rbind") mount.recursive = true;
    if (option == "ro" || option == "rw") mount.read_only = option == "ro";
    if (option == "rro" || option == "rrw") throughout = option == "rro";
    if (sys::has_word("private rprivate slave rslave shared rshared", option)) {
      mount.propagation = option;
    }
  }
  mount.read_only = throughout.value_or(mount.read_only);
  mount.read_only_throughout = throughout.value_or(mount.read_only && !mount.recursive);
  const std::string source = node["source"].text();
  if (mount.bind) {
    if (source.starts_with('/')) mount.origin = normal(source);
  } else if (type == "proc") {
    mount.origin = "/proc";
  } else if (type == "sysfs") {
    mount.origin = "/sys";
  } else if (type == "cgroup" || type == "cgroup2") {
    mount.origin = "/sys/fs/cgroup";
  } else if (type == "devtmpfs") {
    mount.origin = "/dev";
  }
  return mount;
}

std::optional<Mount> host_root_mount(const sys::Node& root) {
  const std::string path = root["path"].text();
  if (!path.starts_with('/') || normal(path) != "/") return std::nullopt;
  return Mount{.node = root["path"],
               .destination = "/",
               .origin = "/",
               .bind = true,
               .recursive = true,
               .read_only = root["readonly"].boolean()};
}

bool shows(const Mount& mount, const Path& path) {
  if (mount.origin.empty()) return false;
  if (sys::within(mount.origin, path)) return mount.bind || mount.origin == path;
  // A fresh sysfs has an empty folder where the host's has the cgroups.
  const bool crosses =
      sys::within(path, "/sys/fs/cgroup") && !sys::within(mount.origin, "/sys/fs/cgroup");
  return sys::within(path, mount.origin) && (!crosses || mount.recursive);
}

}  // namespace esc::policy
