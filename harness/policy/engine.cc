#include "harness/policy/engine.h"

#include <algorithm>

#include "harness/policy/oci_mount.h"
#include "harness/wire/capabilities.h"

namespace esc::policy {
namespace {

constexpr std::string_view kMasked =
    "/proc/acpi /proc/kcore /proc/keys /proc/latency_stats /proc/timer_list /proc/timer_stats "
    "/proc/sched_debug /proc/scsi /sys/firmware";
constexpr std::string_view kMaskedBySome =
    "/proc/asound /proc/interrupts /sys/devices/virtual/powercap";
constexpr std::string_view kReadOnly = "/proc/bus /proc/fs /proc/irq /proc/sys /proc/sysrq-trigger";

Origin by_default(const Container& container) {
  Origin origin = container.origin;
  origin.path += origin.path.empty() ? "the engine's default" : ", by the engine's default";
  return origin;
}

// Docker's default set holds that of every other engine.
Strings starting_capabilities(std::optional<Runtime> named) {
  return default_capabilities(named && std::ranges::contains(kEngines, *named) ? *named
                                                                               : Runtime::docker);
}

// In capitals, and with its prefix unless it is "ALL".
Capabilities name_capabilities(const std::vector<sys::Node>& items, bool dropped,
                               const Settings& settings) {
  Assertion& file = settings.file();
  Capabilities names;
  for (const sys::Node& item : items) {
    if (settings.varies(item, Reach::everything)) {
      if (dropped) names.emplace("ALL", origin_of(item));
      continue;
    }
    std::string name = item.scalar();
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
    const bool prefixed = name.starts_with("CAP_");
    if (dropped && prefixed && file.format == Format::kubernetes &&
        file.runtime != Runtime::cri_o) {
      file.warn(item.line(), std::format("containerd does not drop \"{}\"; write \"{}\"",
                                         item.scalar(), name.substr(4)));
      continue;
    }
    if (name != "ALL" && !prefixed) name.insert(0, "CAP_");
    if (name == "ALL" || std::ranges::contains(wire::kCapabilities, name)) {
      names.emplace(name, origin_of(item));
    } else {
      file.warn(item.line(),
                std::format("\"{}\" is no capability, so it is skipped", item.scalar()));
      if (!dropped) settings.doubt(item, Reach::everything, "an engine may refuse this capability");
    }
  }
  return names;
}

// As Docker does it. Where engines differ, as on a name that is in both lists, it keeps the most.
void apply_capabilities(const EngineOptions& options, const Settings& settings) {
  Container& container = settings.container();
  Capabilities held = name_capabilities(options.added_capabilities, false, settings);
  Capabilities dropped = name_capabilities(options.dropped_capabilities, true, settings);
  if (options.privileged.value) {
    held = {{"ALL", options.privileged.origin}};
    dropped.clear();
  }
  const Origin usual = by_default(container);
  if (const auto all = held.extract("ALL")) {
    for (const std::string_view name : wire::kCapabilities) {
      if (!dropped.contains(std::string(name))) held.emplace(name, all.mapped());
    }
  } else if (!dropped.contains("ALL")) {
    for (const std::string& name : starting_capabilities(settings.file().runtime)) {
      if (!dropped.contains(name)) held.emplace(name, usual);
    }
  }
  container.capabilities = {{{"bounding", held}, {"effective", held}, {"permitted", held}},
                            dropped.empty() ? usual : dropped.begin()->second};
}

void apply_mounts(const EngineOptions& options, Container& container) {
  const bool privileged = options.privileged.value;
  const Origin usual = privileged ? options.privileged.origin : by_default(container);
  const std::string access = privileged ? "rw" : "ro";
  container.mounts.insert(container.mounts.begin(),
                          {{options.unmasked.value_or(usual), "/proc", "proc"},
                           {usual, "/dev", "tmpfs"},
                           {usual, "/sys", "sysfs", "", {access}},
                           {options.writable_cgroups.value_or(usual),
                            "/sys/fs/cgroup",
                            "cgroup",
                            "",
                            {options.writable_cgroups ? "rw" : access}}});
  if (const Cited<Sharing>& ipc = container.namespaces["ipc"]; ipc.value == Sharing::host) {
    container.mounts.push_back({ipc.origin, "/dev/shm", "bind", "/dev/shm"});
  }
  if (privileged || options.unmasked || options.lists_masks) return;
  for (const std::string& path : sys::split(kMasked))
    container.masked_paths.push_back({path, usual});
  for (const std::string& path : sys::split(kMaskedBySome)) {
    container.masked_paths.push_back({path, usual});
    container.unsure_masks[path] =
        place_of(usual).leaves("only some engines and versions mask " + path);
  }
  for (const std::string& path : sys::split(kReadOnly))
    container.read_only_paths.push_back({path, usual});
}

void read_security_option(const sys::Node& item, EngineOptions& options, const Settings& settings) {
  Container& container = settings.container();
  if (item.type() == sys::JsonType::object)
    return item.reject(
        "expected text such as no-new-privileges:true, with no space after the colon");
  const std::string option = item.scalar();
  const std::size_t end = std::min(option.find_first_of("=:"), option.size());
  const std::string key = option.substr(0, end);
  const std::string value = option.substr(std::min(end + 1, option.size()));
  const bool on = end == option.size() || sys::has_word("1 t T true True TRUE", value);
  if (sys::has_word("apparmor label mask proc-opts", key)) return;
  if (settings.varies(item, key == "seccomp" ? Reach::calls : Reach::everything)) return;
  if (key == "no-new-privileges") {
    container.no_new_privileges = {on, origin_of(item)};
  } else if (key == "seccomp") {
    const FilterKind kind = value == "unconfined"               ? FilterKind::none
                            : value == "builtin"                ? FilterKind::engine_default
                            : sys::trim(value).starts_with('{') ? FilterKind::embedded
                                                                : FilterKind::named;
    container.filter = {kind, value, origin_of(item)};
  } else if (key == "unmask" || (key == "systempaths" && value == "unconfined")) {
    options.unmasked = origin_of(item);
  } else if (key == "writable-cgroups") {
    if (on) options.writable_cgroups = origin_of(item);
  } else {
    settings.doubt(item, Reach::everything, "this option is not modelled");
  }
}

}  // namespace

void apply_engine(const EngineOptions& options, const Settings& settings) {
  Container& container = settings.container();
  const Origin usual = by_default(container);
  for (const char* const type : {"pid", "ipc", "network", "mount"}) {
    container.namespaces.insert({type, {Sharing::own, usual}});
  }
  // The host's version of cgroups decides.
  container.namespaces.insert({"cgroup", {Sharing::joined, usual}});
  apply_capabilities(options, settings);
  apply_mounts(options, container);
  if (options.privileged.value) {
    container.devices.push_back(
        {.origin = options.privileged.origin, .path = "/dev", .makes_nodes = true});
    container.filter = {.origin = options.privileged.origin};
  } else {
    container.denies_devices = usual;
  }
}

void read_namespace_mode(const std::string& type, const sys::Node& object, std::string_view key,
                         const Settings& settings) {
  const std::string mode = settings.text(object[key], Reach::everything);
  if (mode.empty()) return;
  // Any other word for a network is the name of one.
  const bool own =
      type == "network" ? !mode.contains(":") : sys::has_word("private shareable none", mode);
  settings.container().namespaces[type] = {
      mode == "host" ? Sharing::host : (own ? Sharing::own : Sharing::joined),
      origin_of(object[key])};
}

void read_user(const sys::Node& user, const Settings& settings) {
  // No row is blocked for another user that is not so for root, so a variable is no cause for
  // doubt.
  const std::string text = user.scalar();
  const std::string name = text.substr(0, text.find(':'));
  settings.container().root =
      name.empty() || name == "root" || sys::parse_number<unsigned>(name) == 0U;
}

void read_security_options(const sys::Node& list, EngineOptions& options,
                           const Settings& settings) {
  Container& container = settings.container();
  container.filter = {.kind = FilterKind::engine_default, .origin = by_default(container)};
  container.no_new_privileges.origin = list ? origin_of(list) : by_default(container);
  for (const sys::Node& item : list.items()) read_security_option(item, options, settings);
}

void read_device_rules(const sys::Node& list, const Settings& settings) {
  for (const sys::Node& item : list.items()) {
    if (settings.varies(item, Reach::devices)) continue;
    const Strings words = sys::split(item.scalar(), " :");
    if (words.size() != 4) return item.reject("expected a rule such as \"c 10:232 rwm\"");
    if (words[0] == "b" || words[3] == "m") continue;
    const auto number = [&](const std::string& word) {
      return words[0] == "c" ? sys::parse_number<int>(word).value_or(-1) : -1;
    };
    settings.container().devices.push_back(
        {origin_of(item), "", number(words[1]), number(words[2])});
  }
}

void add_device(const sys::Node& entry, const std::string& host_path, const Settings& settings) {
  const Path path = normal(host_path);
  const bool by_link = sys::within(path, "/dev/char") || sys::within(path, "/dev/fd");
  if (!is_plain(host_path) || !sys::within(path, "/dev") || by_link) {
    return settings.doubt(entry, Reach::files, "the file does not say what this device brings in");
  }
  settings.container().devices.push_back(
      {.origin = origin_of(entry), .path = path, .makes_nodes = true});
}

void add_bind(const sys::Node& entry, const std::string& source, const std::string& destination,
              Strings options, const Settings& settings) {
  Container& container = settings.container();
  const Path path = normal(source);
  // An engine follows the host's mounts in a bind that holds its own.
  const Path store = container.image;
  const bool follows = sys::within(store, path) || sys::within(path, store);
  options.insert(options.begin(), follows ? "rslave" : "rprivate");
  if (!std::ranges::contains(options, "bind")) options.emplace_back("rbind");
  container.mounts.push_back({origin_of(entry), destination, "bind", source, std::move(options)});
  if (settings.file().format == Format::kubernetes) return;
  for (const wire::Requirements& vector : settings.file().vectors) {
    for (const wire::Device& device : vector.devices.nodes) {
      if (!sys::within(device.path, path)) continue;
      return settings.doubt(entry, Reach::devices,
                            "a rootless engine applies no device rule to this bind");
    }
  }
}

void check_annotation(const std::string& key, const sys::Node& node, const Settings& settings) {
  constexpr std::string_view kPatterns =
      "run.oci.* module.wasm.* org.systemd.* io.kubernetes.cri* io.containerd.* io.containers.* "
      "io.podman.* io.katacontainers.* dev.gvisor.* cdi.k8s.io/* *.nri.io/* *.cri-o.io*";
  static const Strings kEach = sys::split(kPatterns);
  if (std::ranges::any_of(
          kEach, [&](const std::string& pattern) { return sys::glob_match(pattern, key); })) {
    settings.container().doubt(Reach::everything, origin_of(node),
                               "an engine or runtime acts on this annotation");
  }
}

void check_runtime_name(const sys::Node& name, const Settings& settings) {
  if (sys::has_word("runc crun io.containerd.runc.v2", name.scalar())) return;
  settings.doubt(name, Reach::everything, "this runtime is not modelled");
}

}  // namespace esc::policy
