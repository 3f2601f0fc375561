#include "harness/policy/oci_mount.h"

#include <algorithm>

namespace esc::policy {
namespace {

constexpr std::string_view kKnownTypes = "proc sysfs cgroup cgroup2 devtmpfs tmpfs devpts mqueue";
// Beside these, each with an "r" before it, and the settings of a file system.
constexpr std::string_view kKnownOptions =
    "defaults bind ro rw private slave shared unbindable suid nosuid dev nodev exec noexec sync "
    "async dirsync mand nomand atime noatime diratime nodiratime relatime norelatime strictatime "
    "nostrictatime lazytime nolazytime symfollow nosymfollow idmap tmpcopyup notmpcopyup "
    "newinstance noswap inode64 nsdelegate z Z";

bool is_known_option(std::string_view option) {
  return option.contains("=") || sys::has_word(kKnownOptions, option) ||
         (option.starts_with('r') && sys::has_word(kKnownOptions, option.substr(1)));
}

// Through the links that every distribution has.
Path resolve_host_path(const std::string& source) {
  const std::pair<Path, Path> links[] = {
      {"/var/run", "/run"}, {"/var/lock", "/run/lock"}, {"/run/shm", "/dev/shm"}};
  Path path = normal(source);
  for (const auto& [link, target] : links) {
    if (sys::within(path, link)) path = normal(target / path.lexically_relative(link));
  }
  return path;
}

// A process's root, folder or descriptor can be anything.
bool may_be_magic_link(const Path& path) {
  const Strings parts = sys::split(path.string(), "/");
  return sys::within(path, "/dev/fd") ||
         (sys::within(path, "/proc") && std::ranges::any_of(parts, [](const std::string& part) {
            return sys::has_word("root cwd fd", part);
          }));
}

}  // namespace

Path normal(const std::string& path) {
  const Path clean = (Path("/") / path).lexically_normal();
  return clean.has_filename() || clean == "/" ? clean : clean.parent_path();
}

bool is_plain(const std::string& path) {
  return path.starts_with('/') && !std::ranges::contains(sys::split(path, "/"), "..");
}

Mount read_mount(const sys::Node& node) {
  const std::string type = node["type"].text();
  Mount mount{.node = node,
              .destination = normal(node.required("destination").text()),
              .bind = type == "bind"};
  std::optional<bool> throughout;  // runc applies it last, over ro and rw
  for (const std::string& option : node["options"].texts()) {
    if (option == "bind" || option == "rbind") mount.bind = true;
    if (!is_known_option(option)) mount.doubt = "the option \"" + option + "\" is not modelled";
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
    if (is_plain(source) && !may_be_magic_link(normal(source))) {
      mount.origin = resolve_host_path(source);
    } else {
      mount.doubt = "the file does not say where this source leads";
    }
  } else if (!sys::has_word(kKnownTypes, type)) {
    mount.doubt = "a file system of type \"" + type + "\" is not modelled";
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
