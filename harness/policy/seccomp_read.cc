#include "harness/policy/seccomp_read.h"

#include <algorithm>

#include "harness/policy/json_keys.h"
#include "harness/policy/json_place.h"
#include "harness/policy/seccomp_judge.h"

namespace esc::policy {
namespace {

// The consumers that make the same rules of a profile.
struct RuleGroup {
  std::vector<SeccompProfile> profiles;  // a second if the kernel's version matters
  Consumers consumers;
};

Dialect dialect_of(Runtime engine) {
  if (engine == Runtime::docker) return Dialect::docker;
  return engine == Runtime::containerd ? Dialect::oci : Dialect::containers;
}

void check_profile_keys(const sys::Node& profile, Assertion& into) {
  check_known_keys(
      profile,
      {{"",
        "defaultAction defaultErrnoRet defaultErrno architectures archMap flags "
        "listenerPath listenerMetadata syscalls",
        Reach::calls},
       {"archMap", "architecture subArchitectures", Reach::calls},
       {"syscalls", "name names action errnoRet errno args includes excludes", Reach::calls},
       {"syscalls/args", "index value valueTwo op", Reach::calls},
       {"syscalls/includes", "caps arches minKernel", Reach::calls},
       {"syscalls/excludes", "caps arches minKernel", Reach::calls}},
      into);
}

// An engine resolves these before it writes a config.json.
void warn_of_engine_keys(const sys::Node& profile, Assertion& into) {
  const auto warn = [&](const sys::Node& node) {
    into.warn(node.line(), node.path() + " is for an engine's profile; runc and crun ignore it");
  };
  if (profile["archMap"]) warn(profile["archMap"]);
  for (const sys::Node& rule : profile["syscalls"].items()) {
    if (rule["name"]) warn(rule["name"]);
    for (const char* const key : {"includes", "excludes"}) {
      if (!rule[key].members().empty()) warn(rule[key]);
    }
  }
}

bool depends_on_capabilities(const sys::Node& profile) {
  return std::ranges::any_of(profile["syscalls"].items(), [](const sys::Node& rule) {
    return !rule["includes"]["caps"].items().empty() || !rule["excludes"]["caps"].items().empty();
  });
}

class Profile {
 public:
  Profile(const sys::Node& node, const Engines& engines, Assertion& into)
      : node_(node),
        resolved_(engines.empty()),
        consumers_(find_consumers(into.runtime, resolved_ ? kEngines : engines)),
        calls_(wire::all_calls(into.vectors)),
        into_(into) {}

  Status read(const std::optional<Strings>& capabilities) {
    ESC_LET(const std::vector<RuleGroup> groups, group_consumers(capabilities));
    const bool by_default = !capabilities && depends_on_capabilities(node_);
    std::vector<Reading> readings;
    std::vector<Error> failures;
    for (const RuleGroup& group : groups) {
      auto rulings = judge(group);
      if (!rulings) {
        // Their libseccomp may be of another version, and succeed.
        failures.push_back(rulings.error());
        rulings = std::vector(
            calls_.size(), into_.at(node_.line(), "the profile").leaves(failures.back().message));
      }
      Facts& facts = readings.emplace_back(Reading{.consumers = group.consumers}).facts;
      for (std::size_t i = 0; i < calls_.size(); ++i) {
        Ruling& ruling = facts[call_key(calls_[i])] = std::move((*rulings)[i]);
        if (by_default && ruling.verdict == model::Verdict::blocked) {
          ruling.caveat = "with the engine's default capabilities";
        }
      }
    }
    if (readings.empty()) return refusal_;
    if (failures.size() == readings.size()) return failures.front();
    if (!refusing_.empty()) {
      into_.warn(node_.line(), std::format("no row is judged for {}, which cannot load this: {}",
                                           describe(refusing_, consumers_), refusal_.message));
    }
    into_.add_readings(std::move(readings));
    return {};
  }

 private:
  Result<std::vector<Ruling>> judge(const RuleGroup& group) const {
    ESC_LET(std::vector<Ruling> rulings,
            judge_calls(group.profiles.front(), calls_, into_.file, "syscalls"));
    if (group.profiles.size() == 1) return rulings;
    ESC_LET(const std::vector<Ruling> strict,
            judge_calls(group.profiles.back(), calls_, into_.file, "syscalls"));
    for (std::size_t i = 0; i < rulings.size(); ++i) {
      if (rulings[i].verdict == strict[i].verdict) continue;
      rulings[i] = {.source = rulings[i].source,
                    .caveat = "minKernel makes it depend on the host's kernel"};
    }
    return rulings;
  }

  Result<std::vector<SeccompProfile>> resolve(ProfileOptions options, bool warns) {
    std::vector<SeccompProfile> profiles;
    const SeccompProfile whole = read_seccomp_profile(node_, options);
    if (warns) warn_of_misspelt_calls(whole, into_);
    ESC_LET(profiles.emplace_back(), narrow_profile(whole, calls_));
    if (options.dialect != Dialect::docker) return profiles;
    options.strict_kernel = true;
    if (const SeccompProfile strict = read_seccomp_profile(node_, options); strict != whole) {
      ESC_LET(profiles.emplace_back(), narrow_profile(strict, calls_));
    }
    return profiles;
  }

  Result<std::vector<RuleGroup>> group_consumers(const std::optional<Strings>& capabilities) {
    const bool has_long_rule = std::ranges::any_of(node_["syscalls"].items(), [](const auto& rule) {
      return rule["args"].items().size() > kConditionsOfCrun;
    });
    std::vector<std::pair<ProfileOptions, Consumers>> ways;
    for (const Consumer& consumer : consumers_) {
      ProfileOptions options{.dialect = resolved_ ? Dialect::oci : dialect_of(consumer.engine),
                             .cuts_conditions = has_long_rule && consumer.runtime == Runtime::crun,
                             .arch = into_.vectors.arch};
      if (options.dialect != Dialect::oci) {
        options.capabilities = capabilities.value_or(default_capabilities(consumer.engine));
      }
      auto way = std::ranges::find(ways, options, [](const auto& each) { return each.first; });
      if (way == ways.end()) way = ways.insert(way, {options, {}});
      way->second.push_back(consumer);
    }
    std::vector<RuleGroup> groups;
    for (const auto& [options, consumers] : ways) {
      if (const Status loads = check_loadable(node_, options.dialect); !loads) {
        refusing_.insert(refusing_.end(), consumers.begin(), consumers.end());
        refusal_ = loads.error();
        continue;
      }
      ESC_LET(const std::vector<SeccompProfile> profiles, resolve(options, groups.empty()));
      auto group = std::ranges::find(groups, profiles, &RuleGroup::profiles);
      if (group == groups.end()) group = groups.insert(group, {.profiles = profiles});
      group->consumers.insert(group->consumers.end(), consumers.begin(), consumers.end());
    }
    return groups;
  }

  sys::Node node_;
  bool resolved_;
  Consumers consumers_;
  std::vector<wire::Call> calls_;
  Consumers refusing_;  // those that would not load it
  Error refusal_;
  Assertion& into_;
};

}  // namespace

Status read_seccomp(const sys::Node& profile, const std::optional<Strings>& capabilities,
                    Assertion& into, const Engines& engines) {
  if (is_unconfined(profile)) {
    const Ruling unfiltered = into.at(profile.line(), "no seccomp filter").allows();
    for (const wire::Call& call : wire::all_calls(into.vectors)) {
      into.facts[call_key(call)] = unfiltered;
    }
  } else {
    ESC_TRY(Profile(profile, engines, into).read(capabilities));
  }
  if (engines.empty()) warn_of_engine_keys(profile, into);
  check_profile_keys(profile, into);
  return {};
}

}  // namespace esc::policy
