#include "harness/policy/workloads.h"

#include <algorithm>
#include <set>

#include "harness/policy/oci.h"
#include "harness/policy/seccomp_read.h"

namespace esc::policy {
namespace {

Assertion new_part(const Assertion& file) {
  return {
      .file = file.file, .format = file.format, .vectors = file.vectors, .runtime = file.runtime};
}

void add_part(Assertion part, Assertion& into) {
  for (std::string& warning : std::exchange(part.warnings, {})) {
    if (!into.has_room_for_warnings() || std::ranges::contains(into.warnings, warning)) continue;
    into.warnings.push_back(std::move(warning));
  }
  into.parts.push_back(std::move(part));
}

Status judge_profile(const NamedProfile& profile, const std::optional<Strings>& capabilities,
                     const Engines& engines, Assertion& part) {
  part.file = profile.node.file();
  const Status status = read_seccomp(profile.node, capabilities, part, engines);
  ESC_TRY(profile.document.status());
  if (!status) return fail("{}: {}", part.file, status.error().message);
  return {};
}

// It is parsed so that each of its values lies on the line of the string that holds it.
Result<NamedProfile> parse_embedded(const FilterChoice& filter) {
  std::string text = filter.text;
  std::ranges::replace(text, '\n', ' ');
  text.insert(0, filter.origin.line - 1, '\n');
  ESC_LET(const sys::Document document, sys::Document::parse(std::move(text), filter.origin.file));
  return NamedProfile{"", document, document.root()};
}

Status judge_filter(const Container& container, const NamedProfile* profile,
                    const sys::Node& config, const Engines& engines, Assertion& part) {
  const FilterChoice& filter = container.filter;
  const Strings bounding = config["process"]["capabilities"]["bounding"].texts();
  if (profile != nullptr) return judge_profile(*profile, bounding, engines, part);
  if (filter.kind == FilterKind::embedded) {
    ESC_LET(const NamedProfile embedded, parse_embedded(filter));
    return judge_profile(embedded, bounding, engines, part);
  }
  if (filter.kind == FilterKind::none) {
    for (const auto& [key, ruling] : container.calls) part.facts[key] = ruling;
    if (!container.calls.empty()) return {};
  }
  const Place place = place_of(filter.origin);
  Ruling ruling = filter.kind == FilterKind::none
                      ? place.allows()
                      : place.leaves(std::format("{} decides; give it beside this file",
                                                 filter.kind == FilterKind::named
                                                     ? "the seccomp profile " + filter.text
                                                     : "the engine's default seccomp profile"));
  if (filter.kind != FilterKind::none && container.doubts.contains(Reach::everything)) {
    ruling = container.doubts.at(Reach::everything);
  }
  for (const wire::Call& call : wire::all_calls(part.vectors)) part.facts[call_key(call)] = ruling;
  return {};
}

// All that bears on a container's verdicts and is not in its configuration.
std::string signature(const Container& container) {
  std::string text = std::format("{}:{}:{}", static_cast<int>(container.filter.kind),
                                 container.filter.text, container.unsure_masks.size());
  for (const auto& [reach, why] : container.doubts)
    text += std::format(":{}", static_cast<int>(reach));
  return text;
}

std::string signature(const Facts& facts) {
  std::string text;
  for (const auto& [key, ruling] : facts)
    text.append(key).push_back(static_cast<char>(ruling.verdict));
  return text;
}

}  // namespace

bool has_room(const Workloads& workloads, const sys::Node& node) {
  constexpr std::size_t kMostContainers = 500;
  constexpr std::size_t kMostEntries = 10000;
  std::size_t entries = 0;
  for (const Container& each : workloads.containers)
    entries += each.mounts.size() + each.devices.size();
  if (workloads.containers.size() + workloads.profiles.size() <= kMostContainers &&
      entries <= kMostEntries)
    return true;
  node.reject(
      std::format("more than {} containers and profiles, or {} mounts and devices, in one file",
                  kMostContainers, kMostEntries));
  return false;
}

ProfileChoices match_profiles(const Workloads& workloads,
                              const std::vector<NamedProfile>& profiles) {
  std::map<Path, std::set<std::string>> paths;  // by file name
  for (const Container& container : workloads.containers) {
    const FilterChoice& filter = container.filter;
    if (filter.kind == FilterKind::named) paths[Path(filter.text).filename()].insert(filter.text);
  }
  ProfileChoices choices;
  for (std::size_t i = 0; i < workloads.containers.size(); ++i) {
    const FilterChoice& filter = workloads.containers[i].filter;
    if (filter.kind != FilterKind::named) continue;
    const Path name = Path(filter.text).filename();
    const auto is_named = [&](const NamedProfile& each) {
      return Path(each.name).filename() == name;
    };
    auto found = std::ranges::find(profiles, filter.text, &NamedProfile::name);
    if (found == profiles.end() && paths[name].size() == 1 &&
        std::ranges::count_if(profiles, is_named) == 1) {
      found = std::ranges::find_if(profiles, is_named);
    }
    if (found != profiles.end()) choices[i] = &*found;
  }
  return choices;
}

Status judge_workloads(const ProfileChoices& choices, Assertion& into) {
  const Workloads& workloads = *into.workloads;
  into.parts.clear();
  std::set<std::string> seen;
  for (std::size_t i = 0; i < workloads.containers.size(); ++i) {
    const Container& container = workloads.containers[i];
    const sys::Document config = to_oci(container, into.vectors);
    // Of containers that must get the same verdicts, the first stands for all.
    if (!seen.insert(signature(container) + config.text()).second) continue;
    Assertion part = new_part(into);
    const Status status = read_oci(config.root(), part, workloads.engines);
    ESC_TRY(config.status());
    ESC_TRY(status);
    if (!seen.insert(signature(container) + signature(part.facts)).second) continue;
    ESC_TRY(judge_filter(container, choices.contains(i) ? choices.at(i) : nullptr, config.root(),
                         workloads.engines, part));
    add_features_and_doubts(container, part);
    add_part(std::move(part), into);
  }
  if (!workloads.containers.empty()) return {};
  for (const NamedProfile& profile : workloads.profiles) {
    Assertion part = new_part(into);
    ESC_TRY(judge_profile(profile, std::nullopt, workloads.engines, part));
    add_part(std::move(part), into);
  }
  return {};
}

Status judge_workloads(Workloads workloads, Assertion& into) {
  into.workloads = std::make_shared<const Workloads>(std::move(workloads));
  return judge_workloads(match_profiles(*into.workloads, into.workloads->profiles), into);
}

}  // namespace esc::policy
