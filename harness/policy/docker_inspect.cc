// What `docker inspect` prints of containers.
#include <algorithm>

#include "harness/policy/compose.h"
#include "harness/policy/engine.h"

namespace esc::policy {
namespace {

// Each key here is either translated, or can open no row.
constexpr std::string_view kHostKeys =
    "Annotations AutoRemove Binds BlkioDeviceReadBps BlkioDeviceReadIOps BlkioDeviceWriteBps "
    "BlkioDeviceWriteIOps BlkioWeight BlkioWeightDevice CapAdd CapDrop Capabilities Cgroup "
    "CgroupParent CgroupnsMode ConsoleSize ContainerIDFile CpuCount CpuPercent CpuPeriod CpuQuota "
    "CpuRealtimePeriod CpuRealtimeRuntime CpuShares CpusetCpus CpusetMems DeviceCgroupRules "
    "DeviceRequests Devices DiskQuota Dns DnsOptions DnsSearch ExtraHosts GroupAdd "
    "IOMaximumBandwidth IOMaximumIOps Init IpcMode Isolation KernelMemory KernelMemoryTCP Links "
    "LogConfig MaskedPaths Memory MemoryReservation MemorySwap MemorySwappiness Mounts NanoCpus "
    "NetworkMode OomKillDisable OomScoreAdj PidMode PidsLimit PortBindings Privileged "
    "PublishAllPorts ReadonlyPaths ReadonlyRootfs RestartPolicy Runtime SecurityOpt ShmSize "
    "StorageOpt Sysctls Tmpfs UTSMode Ulimits UsernsMode VolumeDriver VolumesFrom";

// The top-level list has every mount, whichever option made it.
void read_mount(const sys::Node& mount, const sys::Node& host, const Settings& settings) {
  const std::string type = mount["Type"].text("bind");
  const std::string destination = mount.required("Destination").text();
  sys::Node request = mount[""];  // absent
  for (const sys::Node& each : host["Mounts"].items()) {
    if (each["Target"].text() == destination) request = each;
  }
  if (type == "bind") {
    Strings options = sys::split(mount["Propagation"].text());
    if (request["BindOptions"]["NonRecursive"].boolean()) options.emplace_back("bind");
    if (!mount["RW"].boolean(true)) {
      options.emplace_back(request["BindOptions"]["ReadOnlyForceRecursive"].boolean() ? "rro"
                                                                                      : "ro");
    }
    return add_bind(mount, mount.required("Source").text(), destination, options, settings);
  }
  // The engine names a volume that it makes for one container with 64 digits.
  const std::string name = mount["Name"].text();
  const bool anonymous = type == "volume" && mount["Driver"].text() == "local" &&
                         name.size() == 64 &&
                         name.find_first_not_of("0123456789abcdef") == name.npos &&
                         !request["VolumeOptions"]["DriverConfig"];
  if (anonymous || type == "tmpfs" || type == "image") return;
  settings.doubt(mount, Reach::files,
                 "this volume is made elsewhere, and may be a folder of the host");
}

void read_files(const sys::Node& node, EngineOptions& options, const Settings& settings) {
  const sys::Node host = node["HostConfig"];
  Container& container = settings.container();
  for (const sys::Node& mount : node["Mounts"].items()) read_mount(mount, host, settings);
  if (node["Mounts"].items().empty()) {
    for (const char* const key : {"Binds", "Mounts", "VolumesFrom"}) {
      settings.doubt(host[key], Reach::files, "the container's own \"Mounts\" are left out");
    }
  }
  for (const sys::Node& device : host["Devices"].items()) {
    add_device(device, device.required("PathOnHost").text(), settings);
  }
  read_device_rules(host["DeviceCgroupRules"], settings);
  settings.doubt(host["DeviceRequests"], Reach::files, "a driver decides what this brings in");
  options.lists_masks = host["MaskedPaths"] || host["ReadonlyPaths"];
  if (options.privileged.value) return;
  for (const sys::Node& path : host["MaskedPaths"].items())
    container.masked_paths.push_back({path.text(), origin_of(path)});
  for (const sys::Node& path : host["ReadonlyPaths"].items())
    container.read_only_paths.push_back({path.text(), origin_of(path)});
}

void read_host_limits(const sys::Node& host, const Settings& settings) {
  Container& container = settings.container();
  container.memory = {settings.limits_bytes(host["Memory"]), origin_of(host, "Memory")};
  container.swap = {host["MemorySwap"].integer() == 0 || settings.limits_bytes(host["MemorySwap"]),
                    origin_of(host, "MemorySwap")};
  container.pids = {settings.limits_pids(host["PidsLimit"]), origin_of(host, "PidsLimit")};
  container.disk_rate = {
      !host["BlkioDeviceWriteBps"].items().empty() || !host["BlkioDeviceWriteIOps"].items().empty(),
      origin_of(host, "BlkioDeviceWriteBps")};
}

Container read_container(const sys::Node& node, Assertion& into) {
  const sys::Node host = node["HostConfig"];
  Container container{.origin = origin_of(host), .image = std::string(kDockerImage)};
  const Settings settings(container, into);
  container.terminal = settings.flag(node.required("Config"), "Tty", true);
  container.read_only = settings.flag(host, "ReadonlyRootfs", true);
  read_user(node["Config"]["User"], settings);
  EngineOptions options{settings.flag(host, "Privileged", false), host["CapAdd"].items(),
                        host["CapDrop"].items()};
  read_security_options(host["SecurityOpt"], options, settings);
  for (const auto& [type, key] : {std::pair{"pid", "PidMode"},
                                  {"ipc", "IpcMode"},
                                  {"cgroup", "CgroupnsMode"},
                                  {"network", "NetworkMode"},
                                  {"user", "UsernsMode"}}) {
    read_namespace_mode(type, host, key, settings);
  }
  // "NetworkMode" may hold the id of the host's network.
  if (const sys::Node network = node["NetworkSettings"]["Networks"]["host"]) {
    container.namespaces["network"] = {Sharing::host, origin_of(network)};
  }
  read_files(node, options, settings);
  read_host_limits(host, settings);
  settings.allow_keys(host, kHostKeys);
  check_runtime_name(host["Runtime"], settings);
  settings.doubt(host["Capabilities"], Reach::everything, "this list is not modelled");
  settings.doubt(node["ExecIDs"], Reach::everything,
                 "a command of `docker exec` runs in it, and may be privileged");
  if (node["Platform"].text("linux") != "linux")
    settings.doubt(node["Platform"], Reach::everything, "this is not for Linux");
  for (const sys::Node& each : host["Annotations"].members())
    check_annotation(each.key(), each, settings);
  apply_engine(options, settings);
  return container;
}

}  // namespace

Workloads read_docker_inspect(const sys::Node& root, Assertion& into) {
  Workloads workloads{.engines = {Runtime::docker}};
  for (const sys::Node& node :
       root.type() == sys::JsonType::array ? root.items() : std::vector{root}) {
    if (!node.required("HostConfig")) break;
    workloads.containers.push_back(read_container(node, into));
    if (!has_room(workloads, node)) break;
  }
  return workloads;
}

}  // namespace esc::policy
