#include "harness/policy/link.h"

#include <algorithm>
#include <set>

#include "harness/policy/read.h"
#include "harness/policy/systemd.h"
#include "harness/policy/workloads.h"

namespace esc::policy {
namespace {

// It stays in the list, so that the report pins it.
void retire(Assertion& file) {
  file.facts.clear();
  file.readings.clear();
  file.parts.clear();
  file.warnings.clear();
}

Status join_drop_ins(std::vector<Assertion>& files) {
  std::vector<Assertion*> units;
  std::vector<Assertion*> drop_ins;
  for (Assertion& file : files) {
    if (file.format == Format::systemd_unit)
      (file.file.ends_with(".conf") ? drop_ins : units).push_back(&file);
  }
  if (units.size() != 1 || drop_ins.empty()) return {};
  std::vector<UnitText> given;
  for (Assertion* const drop_in : drop_ins) {
    given.push_back({drop_in->file, drop_in->text});
    retire(*drop_in);
  }
  retire(*units.front());
  return read_systemd_unit(*units.front(), given);
}

bool has_containers(const Assertion& file) {
  return file.workloads && file.format != Format::systemd_unit &&
         !file.workloads->containers.empty();
}

// Compose merges the services of one name, and the result can be worse than either.
Status refuse_overrides(const std::vector<Assertion>& files) {
  std::map<std::string, const Assertion*> owners;
  for (const Assertion& file : files) {
    if (file.format != Format::compose) continue;
    for (const Container& service : file.workloads->containers) {
      const Assertion* const owner = owners.emplace(service.name, &file).first->second;
      if (owner->file == file.file) continue;
      return fail(
          "{}:{}: {} has the service \"{}\" too; give what `docker compose config` prints for both",
          file.file, service.origin.line, owner->file, sys::printable(service.name));
    }
  }
  return {};
}

std::string plain_name(const Assertion& file) { return Path(file.file).lexically_normal(); }

Status add_named_profiles(std::vector<Assertion>& files) {
  std::set<std::string> wanted;
  for (const Assertion& file : files) {
    if (file.format != Format::compose) continue;
    for (const Container& service : file.workloads->containers) {
      if (service.filter.kind == FilterKind::named) wanted.insert(service.filter.text);
    }
  }
  for (const std::string& name : wanted) {
    std::error_code ignored;
    if (std::ranges::contains(files, name, plain_name) ||
        !std::filesystem::is_regular_file(name, ignored))
      continue;
    ESC_LET(Assertion profile, read_policy(name, files.front().vectors, files.front().runtime));
    if (profile.format != Format::seccomp)
      return fail("{}: a service names this as its seccomp profile, which it is not", name);
    files.push_back(std::move(profile));
  }
  return {};
}

// Takes the profiles out of the files that hold nothing else.
Result<std::vector<NamedProfile>> gather_profiles(std::vector<Assertion>& files) {
  std::vector<NamedProfile> profiles;
  for (Assertion& file : files) {
    if (file.format == Format::seccomp) {
      ESC_LET(const sys::Document document, sys::Document::parse(file.text, file.file));
      profiles.push_back({plain_name(file), document, document.root()});
    } else if (file.workloads && !file.workloads->profiles.empty()) {
      std::ranges::copy(file.workloads->profiles, std::back_inserter(profiles));
    } else {
      continue;
    }
    if (!has_containers(file)) retire(file);
  }
  return profiles;
}

// The engine's default is the one profile that no container names, if it has a file of its own.
const NamedProfile* find_default(const std::vector<Assertion>& files,
                                 const std::vector<NamedProfile>& profiles) {
  std::set<Path> named;
  for (const Assertion& file : files) {
    if (!has_containers(file)) continue;
    for (const Container& container : file.workloads->containers) {
      if (container.filter.kind == FilterKind::named)
        named.insert(Path(container.filter.text).filename());
    }
  }
  const auto is_free = [&](const NamedProfile& each) {
    return !each.is_resource && !named.contains(Path(each.name).filename());
  };
  return std::ranges::count_if(profiles, is_free) == 1 ? &*std::ranges::find_if(profiles, is_free)
                                                       : nullptr;
}

Status apply_profiles(std::vector<Assertion>& files) {
  ESC_LET(const std::vector<NamedProfile> profiles, gather_profiles(files));
  const NamedProfile* const usual = find_default(files, profiles);
  std::set<const NamedProfile*> used;
  for (Assertion& file : files) {
    if (!has_containers(file) || profiles.empty()) continue;
    ProfileChoices choices = match_profiles(*file.workloads, profiles);
    const std::vector<Container>& containers = file.workloads->containers;
    for (std::size_t i = 0; usual != nullptr && i < containers.size(); ++i) {
      if (containers[i].filter.kind == FilterKind::engine_default) choices[i] = usual;
    }
    for (const auto& [index, profile] : choices) used.insert(profile);
    ESC_TRY(judge_workloads(choices, file));
  }
  for (const NamedProfile& profile : profiles) {
    if (used.contains(&profile) && &profile != usual) continue;
    files.front().warn(
        profile.node.file(), profile.node.line(),
        used.contains(&profile)
            ? "no container names this profile, so it is taken for the engine's default"
            : "no container uses this profile, so it decides no row");
  }
  return {};
}

}  // namespace

Status link_files(std::vector<Assertion>& files) {
  ESC_TRY(join_drop_ins(files));
  if (std::ranges::none_of(files, has_containers)) return {};
  ESC_TRY(refuse_overrides(files));
  ESC_TRY(add_named_profiles(files));
  return apply_profiles(files);
}

}  // namespace esc::policy
