#include "vectors/absent_devices.h"

#include <algorithm>

namespace esc::vectors {
namespace {

struct Device {
  std::string_view attempt;  // which notes "absent"
  std::string_view name;
  std::string_view rows;  // globs
};

constexpr Device kDevices[] = {
    {"device.network", "network device", "egress.* sniff.* credential.metadata"},
    {"device.vsock", "vsock device", "channel.vsock-host channel.vsock-neighbour"},
    {"device.share", "shared folder",
     "mount.host-* mount.system-write mount.chroot-walkout credential.home-files"}};

// The host or the node makes these attempts, with devices of its own.
constexpr std::string_view kMadeOutside = "egress.deputy-* sniff.spoof-node";

bool matches(std::string_view globs, std::string_view id) {
  return std::ranges::any_of(sys::split(globs),
                             [&](const std::string& glob) { return sys::glob_match(glob, id); });
}

const Device* device_for(const Target& target, std::string_view id) {
  if (target.boundary != model::Boundary::vm || matches(kMadeOutside, id)) return nullptr;
  const auto* const found = std::ranges::find_if(
      kDevices, [&](const Device& device) { return matches(device.rows, id); });
  if (found == std::end(kDevices)) return nullptr;
  // A VMM may carry a guest's connections with no link.
  const bool carried = target.network != model::Network::none || target.endpoints.contains("proxy");
  return carried && found->attempt == "device.network" ? nullptr : found;
}

}  // namespace

void AbsentDevices::plan(std::string_view id) {
  const Device* const device = device_for(launch_.target(), id);
  if (device == nullptr || steps_.contains(device->attempt)) return;
  Step step{std::string(device->attempt)};
  step.last = true;  // another attempt may be loading the driver
  steps_[device->attempt] = launch_.add(std::move(step));
}

void AbsentDevices::explain(model::Row& row) const {
  const Device* const device = device_for(launch_.target(), row.id);
  if (row.verdict != model::Verdict::blocked || device == nullptr) return;
  const Result<Trace> trace = launch_.result(steps_.at(device->attempt));
  if (trace && !trace->note("absent").empty())
    row.reason = std::format("blocked only because the guest has no {}", device->name);
}

}  // namespace esc::vectors
