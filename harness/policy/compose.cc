#include "harness/policy/compose.h"

#include "harness/policy/engine.h"

namespace esc::policy {
namespace {

using sys::JsonType;

// Each key in these lists is either translated, or can open no row.
constexpr std::string_view kTopKeys =
    "configs include models name networks secrets services version volumes";
constexpr std::string_view kServiceKeys =
    "annotations attach blkio_config build cap_add cap_drop cgroup cgroup_parent command configs "
    "container_name cpu_count cpu_percent cpu_period cpu_quota cpu_rt_period cpu_rt_runtime "
    "cpu_shares cpus cpuset depends_on deploy develop device_cgroup_rules devices dns dns_opt "
    "dns_search domainname entrypoint env_file environment expose extends external_links "
    "extra_hosts gpus group_add healthcheck hostname image init ipc label_file labels links "
    "logging "
    "mac_address mem_limit mem_reservation mem_swappiness memswap_limit models network_mode "
    "networks "
    "oom_kill_disable oom_score_adj pid pids_limit platform ports post_start pre_stop privileged "
    "profiles pull_policy read_only restart runtime scale secrets security_opt shm_size stdin_open "
    "stop_grace_period stop_signal storage_opt sysctls tmpfs tty ulimits use_api_socket user "
    "userns_mode uts volumes volumes_from working_dir";
constexpr std::string_view kDeployKeys =
    "endpoint_mode labels mode placement replicas resources restart_policy rollback_config "
    "update_config";
constexpr std::string_view kMerged = "give what `docker compose config` prints";

// Where relative paths start. A pipe has no folder of its own.
Path project_folder(const std::string& file) {
  std::error_code ignored;
  const bool piped = file.starts_with("/dev/") || !std::filesystem::is_regular_file(file, ignored);
  return piped ? Path() : Path(file).parent_path();
}

// The file that `docker compose up` merges into this one unasked, if there is one.
std::string override_beside(const Path& file) {
  if (!sys::has_word("compose docker-compose", file.stem().string())) return "";
  for (const std::string& name :
       sys::split("compose.override.yaml compose.override.yml docker-compose.override.yaml "
                  "docker-compose.override.yml")) {
    if (sys::exists(file.parent_path() / name)) return name;
  }
  return "";
}

class Service {
 public:
  Service(const sys::Node& root, const sys::Node& node, Assertion& into)
      : root_(root), node_(node), folder_(project_folder(into.file)), settings_(container_, into) {}

  Container read() && {
    container_.name = node_.key();
    container_.origin = origin_of(node_);
    container_.image = kDockerImage;
    container_.terminal = settings_.flag(node_, "tty", true);
    container_.read_only = settings_.flag(node_, "read_only", true, Reach::files);
    read_user(node_["user"], settings_);
    EngineOptions options{settings_.flag(node_, "privileged", false), node_["cap_add"].items(),
                          node_["cap_drop"].items()};
    read_security_options(node_["security_opt"], options, settings_);
    if (FilterChoice& filter = container_.filter; filter.kind == FilterKind::named) {
      filter.text = (folder_ / filter.text).lexically_normal();
    }
    read_namespaces();
    read_limits();
    read_files();
    check_unmodelled();
    apply_engine(options, settings_);
    return std::move(container_);
  }

 private:
  void read_namespaces() {
    for (const auto& [type, key] : {std::pair{"pid", "pid"},
                                    {"ipc", "ipc"},
                                    {"cgroup", "cgroup"},
                                    {"network", "network_mode"},
                                    {"user", "userns_mode"}}) {
      read_namespace_mode(type, node_, key, settings_);
    }
    const sys::Node joined = node_["networks"];
    Strings names = joined.type() == JsonType::array ? joined.texts() : Strings();
    if (joined.type() == JsonType::object) {
      for (const sys::Node& member : joined.members()) names.push_back(member.key());
    }
    if (names.empty() && !node_["network_mode"]) names.emplace_back("default");
    for (const std::string& name : names) {
      const sys::Node network = root_["networks"][name];
      const sys::Node external = network["external"];
      const sys::Node given =
          external.type() == JsonType::object ? external["name"] : network["name"];
      // Only a network that exists already can be the host's.
      if (!external || (given ? settings_.text(given, Reach::everything) : name) != "host")
        continue;
      container_.namespaces["network"] = {Sharing::host, origin_of(network)};
    }
  }

  void read_limits() {
    const sys::Node limits = node_["deploy"]["resources"]["limits"];
    const auto either = [&](const char* key, const char* deployed) {
      return limits[deployed] ? Cited<sys::Node>{limits[deployed], origin_of(limits[deployed])}
                              : Cited<sys::Node>{node_[key], origin_of(node_, key)};
    };
    const auto memory = either("mem_limit", "memory");
    container_.memory = {settings_.limits_bytes(memory.value), memory.origin};
    // Unless told otherwise, the engine allows as much swap as memory.
    const sys::Node swap = node_["memswap_limit"];
    container_.swap = {!swap || swap.scalar() == "0" || settings_.limits_bytes(swap),
                       origin_of(node_, "memswap_limit")};
    const auto pids = either("pids_limit", "pids");
    container_.pids = {settings_.limits_pids(pids.value), pids.origin};
    const sys::Node io = node_["blkio_config"];
    container_.disk_rate = {io["device_write_bps"] || io["device_write_iops"],
                            origin_of(node_, "blkio_config")};
  }

  std::string host_path(const std::string& source) const {
    std::error_code ignored;
    if (source.starts_with('/')) return source;
    if (source.starts_with('~')) return "/home/user" + source.substr(1);
    return std::filesystem::absolute(folder_ / source, ignored).lexically_normal();
  }

  void read_files() {
    for (const sys::Node& entry : node_["volumes"].items()) {
      entry.type() == JsonType::object ? read_long_volume(entry) : read_short_volume(entry);
    }
    for (const sys::Node& entry : node_["devices"].items()) {
      const sys::Node source = entry.type() == JsonType::object ? entry.required("source") : entry;
      const std::string text = settings_.text(source, Reach::files);
      if (!text.empty()) add_device(entry, text.substr(0, text.find(':')), settings_);
    }
    read_device_rules(node_["device_cgroup_rules"], settings_);
    for (const char* const kind : {"secrets", "configs"}) {
      for (const sys::Node& entry : node_[kind].items()) {
        const sys::Node name = entry.type() == JsonType::object ? entry.required("source") : entry;
        const std::string file =
            settings_.text(root_[kind][settings_.text(name, Reach::files)]["file"], Reach::files);
        if (!file.empty()) add_bind(entry, host_path(file), "/run/secrets/file", {"ro"}, settings_);
      }
    }
    if (settings_.flag(node_["use_api_socket"], false, Reach::files)) {
      add_bind(node_["use_api_socket"], "/run/docker.sock", "/run/docker.sock", {}, settings_);
    }
  }

  // "[SOURCE:]TARGET[:MODES]"
  void read_short_volume(const sys::Node& entry) {
    const Strings parts = sys::split(settings_.text(entry, Reach::files), ":");
    if (parts.size() < 2) return;
    if (parts.size() > 3 ||
        (parts[0].size() == 1 && std::isalpha(static_cast<unsigned char>(parts[0][0])) != 0)) {
      return settings_.doubt(entry, Reach::files, "Compose may take this for a path of Windows");
    }
    Strings options = parts.size() == 3 ? sys::split(parts[2], ",") : Strings();
    std::erase_if(options, [](const std::string& mode) {
      return sys::has_word("nocopy cached delegated consistent", mode);
    });
    if (parts[0].find_first_of("/.~") == 0)
      return add_bind(entry, host_path(parts[0]), parts[1], options, settings_);
    read_named_volume(entry, parts[0], parts[1], options);
  }

  void read_long_volume(const sys::Node& entry) {
    settings_.allow_keys(entry, "bind consistency image read_only source target tmpfs type volume",
                         Reach::files);
    const sys::Node bind = entry["bind"];
    settings_.allow_keys(bind, "create_host_path propagation recursive selinux", Reach::files);
    const std::string type = settings_.text(entry["type"], Reach::files);
    const std::string source = settings_.text(entry["source"], Reach::files);
    const std::string target = entry.required("target").scalar();
    const std::string recursive = settings_.text(bind["recursive"], Reach::files);
    Strings options = sys::split(settings_.text(bind["propagation"], Reach::files));
    if (recursive == "disabled") options.emplace_back("bind");
    if (settings_.flag(entry["read_only"], true, Reach::files))
      options.emplace_back(recursive == "readonly" ? "rro" : "ro");
    if (source.empty() || type == "tmpfs" || type == "image") return;
    if (type == "bind") return add_bind(entry, host_path(source), target, options, settings_);
    if (type == "volume") return read_named_volume(entry, source, target, options);
    settings_.doubt(entry, Reach::files, "this type of volume is not modelled");
  }

  void read_named_volume(const sys::Node& entry, const std::string& name, const std::string& target,
                         const Strings& options) {
    const sys::Node volume = root_["volumes"][name];
    settings_.allow_keys(volume, "driver driver_opts external labels name", Reach::files);
    const sys::Node external = volume["external"];
    if (volume.type() == JsonType::absent || external.type() == JsonType::object ||
        settings_.flag(external, false, Reach::files) ||
        volume["driver"].scalar("local") != "local") {
      return settings_.doubt(entry, Reach::files,
                             "this volume is made elsewhere, and may be a folder of the host");
    }
    const sys::Node how = volume["driver_opts"];
    if (settings_.text(how["o"], Reach::files).contains("bind")) {
      const std::string device = settings_.text(how["device"], Reach::files);
      if (!device.empty()) add_bind(entry, host_path(device), target, options, settings_);
    } else if (!sys::has_word("tmpfs nfs nfs4 cifs", how["type"].scalar())) {
      settings_.doubt(how, Reach::files, "this file system is not modelled");
    }
  }

  void check_unmodelled() {
    const sys::Node resources = node_["deploy"]["resources"];
    settings_.allow_keys(root_, kTopKeys);
    settings_.allow_keys(node_, kServiceKeys);
    settings_.allow_keys(node_["deploy"], kDeployKeys);
    settings_.allow_keys(resources, "limits reservations");
    settings_.allow_keys(resources["limits"], "cpus memory pids", Reach::limits);
    settings_.allow_keys(resources["reservations"], "cpus devices generic_resources memory",
                         Reach::files);
    check_runtime_name(node_["runtime"], settings_);
    settings_.doubt(root_["include"], Reach::everything,
                    std::format("other files add services; {}", kMerged));
    if (const std::string beside = override_beside(settings_.file().file); !beside.empty()) {
      container_.doubt(Reach::everything, origin_of(node_),
                       std::format("Compose merges {} into this file; {}", beside, kMerged));
    }
    settings_.doubt(node_["extends"], Reach::everything,
                    std::format("another service adds settings; {}", kMerged));
    if (!node_["image"] && !node_["build"]) {
      container_.doubt(Reach::everything, origin_of(node_, "image"),
                       std::format("this overrides another file; {}", kMerged));
    }
    settings_.doubt(node_["volumes_from"], Reach::files,
                    "another container's volumes are mounted too");
    for (const sys::Node& gpus : {node_["gpus"], resources["reservations"]["devices"]}) {
      settings_.doubt(gpus, Reach::files, "a driver decides what this brings in");
    }
    const wire::Arch arch = settings_.file().vectors.arch;
    if (!sys::has_word(std::format("linux linux/{0} linux/{0}/v8 linux/{1} {0}",
                                   facts(arch).package_name, sys::name_of(arch)),
                       node_["platform"].scalar())) {
      settings_.doubt(node_["platform"], Reach::calls,
                      std::format("calls are judged for {}; see --arch", sys::name_of(arch)));
    }
    for (const char* const stage : {"post_start", "pre_stop"}) {
      for (const sys::Node& hook : node_[stage].items()) {
        if (!settings_.flag(hook["privileged"], false, Reach::everything)) continue;
        settings_.doubt(hook, Reach::everything, "a privileged command runs in the container");
      }
    }
    const sys::Node annotations = node_["annotations"];
    const bool listed = annotations.type() == JsonType::array;
    for (const sys::Node& each : listed ? annotations.items() : annotations.members()) {
      check_annotation(listed ? each.scalar() : each.key(), each, settings_);
    }
  }

  sys::Node root_;
  sys::Node node_;
  Path folder_;
  Container container_;
  Settings settings_;
};

}  // namespace

Workloads read_compose(const sys::Node& root, Assertion& into) {
  Workloads workloads{.engines = {Runtime::docker, Runtime::podman}};
  for (const sys::Node& service : root.required("services").members()) {
    workloads.containers.push_back(Service(root, service, into).read());
    if (!has_room(workloads, service)) break;
  }
  if (workloads.containers.empty()) root["services"].reject("there is no service");
  return workloads;
}

}  // namespace esc::policy
