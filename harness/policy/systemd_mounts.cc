// What a service sees of the host's files and devices.
#include <algorithm>

#include "harness/policy/oci_mount.h"
#include "harness/policy/systemd.h"

namespace esc::policy {
namespace {

// Without the signs for "may be missing" and "beneath the service's root".
std::vector<Cited<std::string>> listed_paths(const Unit& unit, std::string_view keys) {
  std::vector<Cited<std::string>> paths;
  for (const std::string& key : sys::split(keys)) {
    for (const Assignment& line : unit.list(key)) {
      for (std::string word : line.words()) {
        for (const char sign : {'-', '+'}) {
          if (word.starts_with(sign)) word.erase(0, 1);
        }
        if (word.find_first_of("/%") == 0) {
          paths.push_back({word, line.origin});
        } else {
          unit.warn_of_invalid(line, word);
        }
      }
    }
  }
  return paths;
}

// An instance's name can stand for any path. Folders such as %S cannot.
bool is_certain(const std::string& path) {
  const std::size_t open = path.find_first_of("%\\");
  if (open == path.npos) return true;
  if (open == 0) return path.size() > 1 && std::string_view("tSCLETVh").contains(path[1]);
  const std::string top = path.substr(0, path.find('/', 1));
  return top.size() < open && !sys::has_word("/proc /sys /dev", top);
}

class UnitFiles {
 public:
  UnitFiles(const Unit& unit, Container& container) : unit_(unit), container_(container) {}

  void read() {
    container_.namespaces["mount"] = {Sharing::host, unit_.lacks("PrivateMounts=")};
    for (const char* const key :
         {"PrivateMounts", "PrivateTmp", "ProtectKernelModules", "ProtectHome"}) {
      choice(key, "disconnected read-only tmpfs");
    }
    read_root();
    read_kernel_files();
    read_paths();
    read_devices();
  }

 private:
  // Each of these settings gives the service a mount namespace.
  void confine(const Origin& origin) { container_.namespaces["mount"] = {Sharing::own, origin}; }

  Cited<std::string> choice(std::string_view key, std::string_view others = "") {
    Cited<std::string> chosen = unit_.choice(key, others);
    if (sys::has_word("yes full strict read-only tmpfs", chosen.value) &&
        key != "ProtectControlGroups")
      confine(chosen.origin);
    return chosen;
  }

  void read_root() {
    Cited<std::string> system = choice("ProtectSystem", "full strict");
    if (const auto [dynamic, origin] = choice("DynamicUser"); dynamic == "yes")
      system = {"strict", origin};
    container_.read_only = {system.value == "strict", system.origin};
    container_.image = "/usr";
    std::optional<Assignment> root = unit_.last("RootDirectory");
    if (!root) root = unit_.last("RootImage");
    if (root && normal(root->value) != "/") {
      confine(root->origin);
      container_.image = root->value;
      own_root_ = true;
      return;
    }
    const Place place = place_of(system.origin);
    const auto hidden = listed_paths(unit_, "TemporaryFileSystem InaccessiblePaths");
    const auto hides = [&](const Path& path) {
      return std::ranges::any_of(hidden, [&](const auto& each) {
        return sys::within(path, normal(each.value.substr(0, each.value.find(':'))));
      });
    };
    const Ruling shown =
        hides("/")
            ? place_of(hidden.front().origin).leaves("the unit does not say what is left in sight")
            : place.allows("it has the host's root; modes could still refuse it");
    container_.features[Feature::host_files] = shown;
    container_.features[Feature::writable_host_files] =
        container_.read_only.value
            ? place.leaves("/dev, /proc, /sys and the listed paths stay writable")
            : shown;
    for (const char* const path : {"/run", "/dev/shm"}) {
      if (!hides(path))
        container_.mounts.push_back({unit_.lacks("RootDirectory="), path, "bind", path, {"rbind"}});
    }
  }

  void read_kernel_files() {
    const auto [tunables, origin] = choice("ProtectKernelTunables");
    container_.mounts.push_back({origin, "/proc", "proc"});
    container_.mounts.push_back({origin, "/sys", "sysfs", "", {tunables == "yes" ? "ro" : "rw"}});
    if (tunables == "yes") {
      for (const char* const path : {"/proc/sys", "/proc/sysrq-trigger", "/proc/irq"})
        container_.read_only_paths.push_back({path, origin});
      container_.masked_paths.push_back({"/proc/kcore", origin});
    }
    if (const auto [logs, where] = choice("ProtectKernelLogs"); logs == "yes") {
      for (const char* const path : {"/proc/kmsg", "/dev/kmsg"})
        container_.masked_paths.push_back({path, where});
    }
    const auto [groups, where] = choice("ProtectControlGroups", "private strict");
    container_.mounts.push_back(
        {where, "/sys/fs/cgroup", "cgroup", "", {groups == "no" ? "rw" : "ro"}});
    if (groups == "yes") confine(where);
    if (groups != "yes" && groups != "no")
      container_.doubt(Reach::files, where, "systemd has this value only since version 257");
    if (const auto hidden = unit_.last("ProtectProc"); hidden && hidden->value != "default") {
      container_.features[Feature::host_procfs] =
          place_of(hidden->origin).leaves("this hides some processes from some users");
    }
    if (const auto subset = unit_.last("ProcSubset"); subset && subset->value == "pid") {
      confine(subset->origin);
      for (const char* const path :
           {"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/kcore"})
        container_.masked_paths.push_back({path, subset->origin});
    }
  }

  void add_bind(const Origin& origin, std::string source, const std::string& destination,
                Strings options) {
    confine(origin);
    // Of two settings for nested paths, the inner one holds.
    const bool inside = std::ranges::any_of(container_.masked_paths, [&](const auto& mask) {
      return sys::within(normal(destination), normal(mask.value));
    });
    if (!is_certain(source) || sys::within(normal(destination), "/proc") ||
        (inside && !sys::within(normal(source), "/var"))) {
      return container_.doubt(Reach::files, origin, "this path may undo another setting");
    }
    if (source.starts_with('%')) source.replace(0, 2, source[1] == 't' ? "/run" : "/var/lib");
    container_.mounts.push_back({origin, destination, "bind", source, std::move(options)});
  }

  void read_paths() {
    // Beneath a root of its own, a path is the host's unless it begins with "+".
    for (const auto& [keys, paths] : {std::pair{"InaccessiblePaths", &container_.masked_paths},
                                      {"ReadOnlyPaths", &container_.read_only_paths}}) {
      for (const Cited<std::string>& path : listed_paths(unit_, keys)) {
        confine(path.origin);
        if (!own_root_) paths->push_back(path);
      }
    }
    for (const auto& [path, origin] : listed_paths(unit_, "ReadWritePaths")) {
      add_bind(origin, path, path, {"rbind"});
    }
    for (const auto& [key, access] : {std::pair{"BindPaths", "rw"}, {"BindReadOnlyPaths", "rro"}}) {
      for (const auto& [entry, origin] : listed_paths(unit_, key)) {
        const Strings parts = sys::split(entry, ":");
        if (!parts.empty())
          add_bind(origin, parts[0], parts[parts.size() > 1 ? 1 : 0], {"rbind", "rslave", access});
      }
    }
  }

  void read_devices() {
    const auto [own, origin] = choice("PrivateDevices");
    container_.mounts.push_back({origin, "/dev", own == "yes" ? "tmpfs" : "devtmpfs"});
    const std::vector<Assignment> allowed = unit_.list("DeviceAllow");
    const auto [policy, where] = unit_.choice("DevicePolicy", "auto closed strict");
    if (own == "yes") container_.denies_devices = origin;
    if (policy == "closed" || policy == "strict") container_.denies_devices = where;
    for (const Assignment& line : allowed) {
      const Strings words = line.words();
      const std::string device = words.empty() ? "" : words.front();
      const bool valid =
          words.size() == 1 ||
          (words.size() == 2 && words[1].find_first_not_of("rwm") == std::string::npos);
      if (valid &&
          (device.starts_with("/dev/") || device.starts_with("char-") ||
           device.starts_with("block-")) &&
          !container_.denies_devices) {
        container_.denies_devices = line.origin;
      }
      if (device.starts_with("block-")) continue;
      if (device.starts_with("char-") && !device.contains("%")) {
        for (const auto& [name, major] : {std::pair{"mem", 1}, {"misc", 10}}) {
          const std::string pattern = device.substr(device.find('-') + 1);
          if (sys::glob_match(pattern, name) || pattern == std::to_string(major))
            container_.devices.push_back({line.origin, "", major});
        }
      } else if (is_plain(device) && !device.contains("%") && !device.starts_with("/dev/char/")) {
        container_.devices.push_back({line.origin, normal(device)});
      } else {
        container_.doubt(Reach::devices, line.origin, "the unit does not say which device this is");
      }
    }
  }

  const Unit& unit_;
  Container& container_;
  bool own_root_ = false;
};

}  // namespace

void read_unit_files(const Unit& unit, Container& container) { UnitFiles(unit, container).read(); }

}  // namespace esc::policy
