#include <set>

#include "harness/policy/firecracker.h"
#include "harness/policy/json_keys.h"
#include "harness/policy/json_place.h"
#include "harness/policy/machine.h"

namespace esc::policy {
namespace {

Ruling judge_limiter(const sys::Node& device, std::string_view key, const Assertion& file) {
  const Place place = place_of(device, key, file);
  for (const char* const name : {"bandwidth", "ops"}) {
    const sys::Node bucket = device[key][name];
    // Firecracker also turns off a bucket whose time overflows in nanoseconds.
    const std::uint64_t time = bucket["refill_time"].natural();
    if (bucket["size"].natural() != 0 && time != 0 && time <= UINT64_MAX / 1'000'000) {
      return place_of(bucket, file).blocks("a rate limiter");
    }
  }
  if (!device[key]) return place.allows(kHostMayThrottle);
  return place.allows(
      std::format("a bucket whose size or refill_time is 0 is off; {}", kHostMayThrottle));
}

Ruling judge_image(const sys::Node& device, std::string_view key, const Assertion& file) {
  const Place place = place_of(device, key, file);
  return device[key].boolean() ? place.blocks("a read-only device")
                               : place.allows(kImageMayBeACopy);
}

void read_storage(const sys::Node& root, Assertion& into) {
  std::vector<MaybeRuling> images;
  std::vector<MaybeRuling> rates;
  const std::vector<sys::Node> drives = root["drives"].items();
  std::set<std::string> root_images;
  for (const sys::Node& drive : drives) {
    if (drive["is_root_device"].boolean() && drive["path_on_host"]) {
      root_images.insert(drive["path_on_host"].text());
    }
  }
  for (const sys::Node& device : root["pmem"].items()) {
    if (device["root_device"].boolean() && device["path_on_host"]) {
      root_images.insert(device["path_on_host"].text());
    }
  }
  for (const sys::Node& drive : drives) {
    const bool is_root =
        drive["is_root_device"].boolean() || root_images.contains(drive["path_on_host"].text());
    if (drive["socket"]) {
      rates.emplace_back(
          place_of(drive["socket"], into).leaves("a vhost-user backend serves this drive"));
      if (is_root) images.push_back(rates.back());
      continue;
    }
    if (is_root) images.emplace_back(judge_image(drive, "is_read_only", into));
    if (!drive["is_read_only"].boolean() || drive["rate_limiter"]) {
      rates.emplace_back(judge_limiter(drive, "rate_limiter", into));
    }
  }
  for (const sys::Node& device : root["pmem"].items()) {
    if (device["root_device"].boolean() || root_images.contains(device["path_on_host"].text())) {
      images.emplace_back(judge_image(device, "read_only", into));
    }
    if (device["read_only"].boolean()) continue;
    rates.emplace_back(place_of(device, into).leaves("writes to pmem pass no rate limiter"));
  }
  into.state(Feature::writable_image, in_parallel(images));
  into.state(Feature::unlimited_disk_rate, in_parallel(rates));
}

void read_network(const sys::Node& root, Assertion& into) {
  const Place vsock = place_of(root, "vsock", into);
  into.state(Feature::vsock_device,
             root["vsock"] ? vsock.leaves("the guest reaches whatever listens beside uds_path")
                           : vsock.blocks("no vsock device"));
  const std::vector<sys::Node> interfaces = root["network-interfaces"].items();
  const Place network = place_of(root, "network-interfaces", into);
  if (!interfaces.empty()) {
    into.state(Feature::network_device, network.leaves("the host's firewall decides"));
  } else if (root["vsock"]) {
    into.state(Feature::network_device, vsock.leaves("a proxy could carry it over vsock"));
  } else {
    into.state(Feature::network_device, network.blocks("no network interface"));
  }
  std::vector<MaybeRuling> rates;
  rates.reserve(interfaces.size());
  for (const sys::Node& interface : interfaces) {
    rates.emplace_back(judge_limiter(interface, "tx_rate_limiter", into));
  }
  into.state(Feature::unlimited_network_rate, in_parallel(rates));
  if (const sys::Node mmds = root["mmds-config"]; mmds && mmds["version"].text("V1") == "V1") {
    into.warn(mmds.line(), "MMDS version V1, the default, answers requests that carry no token");
  }
}

void check_machine_keys(const sys::Node& root, Assertion& into) {
  constexpr std::string_view kBucket = "size one_time_burst refill_time";
  check_known_keys(
      root,
      {{"",
        "balloon boot-source cpu-config drives entropy logger machine-config memory-hotplug "
        "metrics mmds-config network-interfaces pmem serial vsock"},
       {"machine-config",
        "vcpu_count mem_size_mib smt ht_enabled cpu_template track_dirty_pages huge_pages "
        "gdb_socket_path",
        Reach::limits},
       {"drives",
        "drive_id partuuid is_root_device cache_type is_read_only path_on_host io_engine "
        "rate_limiter socket"},
       {"drives/rate_limiter", "bandwidth ops", Reach::limits},
       {"drives/rate_limiter/bandwidth", kBucket, Reach::limits},
       {"drives/rate_limiter/ops", kBucket, Reach::limits},
       {"pmem", "id path_on_host root_device read_only rate_limiter", Reach::files},
       {"network-interfaces",
        "iface_id host_dev_name guest_mac mtu rx_rate_limiter tx_rate_limiter", Reach::network},
       {"network-interfaces/tx_rate_limiter", "bandwidth ops", Reach::network},
       {"network-interfaces/tx_rate_limiter/bandwidth", kBucket, Reach::network},
       {"network-interfaces/tx_rate_limiter/ops", kBucket, Reach::network}},
      into);
}

}  // namespace

void read_firecracker_config(const sys::Node& root, Assertion& into) {
  // A file without these is a fragment, whose silence on a device means nothing.
  root.required("boot-source").required("kernel_image_path");
  root.required("drives");
  read_storage(root, into);
  read_network(root, into);
  if (const sys::Node memory = root["machine-config"]["mem_size_mib"]) {
    into.state(
        Feature::unlimited_memory,
        place_of(memory, into).blocks(std::format("the guest has {} MiB", memory.natural())));
  }
  into.state(
      Feature::unlimited_console_log,
      place_of(root, "boot-source", into).leaves("whatever reads the VMM's output must cap it"));
  check_machine_keys(root, into);
}

}  // namespace esc::policy
