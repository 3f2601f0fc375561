#include "harness/policy/unmodelled.h"

#include <algorithm>

namespace esc::policy {
namespace {

std::vector<Feature> features_within(Reach reach) {
  switch (reach) {
    case Reach::files:
      return {
          Feature::host_procfs,        Feature::host_shared_memory,  Feature::host_sockets,
          Feature::host_files,         Feature::writable_host_files, Feature::writable_share,
          Feature::writable_submounts, Feature::writable_image,      Feature::inward_propagation,
          Feature::unmasked_procfs,    Feature::other_cgroups};
    case Reach::limits:
      return {Feature::unlimited_memory, Feature::unlimited_pids, Feature::unlimited_disk_rate,
              Feature::unlimited_network_rate, Feature::unlimited_console_log};
    case Reach::network:
      return {Feature::network_device, Feature::unfiltered_interface, Feature::vsock_device,
              Feature::host_loopback};
    default:
      return {};
  }
}

Strings keys_within(Reach reach, wire::RequirementsList vectors) {
  Strings keys;
  if (reach == Reach::calls) {
    for (const wire::Call& call : wire::all_calls(vectors)) keys.push_back(call_key(call));
    return keys;
  }
  const std::vector<Feature> features = features_within(reach);
  for (const Feature feature : features) keys.push_back(feature_key(feature));
  for (const wire::Requirements& vector : vectors) {
    const bool by_file = reach == Reach::files && !vector.files.paths.empty();
    const bool by_device =
        (reach == Reach::files || reach == Reach::devices) && !vector.devices.nodes.empty();
    if (by_file) keys.push_back(files_key(vector.id));
    if (by_device) keys.push_back(devices_key(vector.id));
    if (by_file || by_device ||
        std::ranges::find_first_of(vector.features, features) != vector.features.end()) {
      keys.emplace_back(vector.id);
    }
  }
  return keys;
}

}  // namespace

void leave_undecided(Reach reach, const Ruling& why, Assertion& into) {
  Strings keys = keys_within(reach, into.vectors);
  std::ranges::sort(keys);
  const auto take_back = [&](Facts& facts) {
    for (auto& [key, ruling] : facts) {
      if (ruling.verdict != model::Verdict::blocked) continue;
      if (reach == Reach::everything || std::ranges::binary_search(keys, key)) ruling = why;
    }
  };
  take_back(into.facts);
  for (Reading& reading : into.readings) take_back(reading.facts);
}

void leave_undecided(Feature feature, const Ruling& why, Assertion& into) {
  for (const wire::Requirements& vector : into.vectors) {
    if (!std::ranges::contains(vector.features, feature)) continue;
    Ruling& ruling = into.facts.try_emplace(std::string(vector.id), why).first->second;
    if (ruling.verdict == model::Verdict::blocked) ruling = why;
  }
}

}  // namespace esc::policy
