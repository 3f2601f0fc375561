#include "vectors/publish/_checks.h"

#include <algorithm>

namespace esc::vectors::publish {
namespace {

ExportHook hook_for(Cargo cargo, const ExportArea& area, const ExportCheck& check,
                    const Target& target) {
  ExportHook hook{.name = "export",
                  .careless = check.careless,
                  .to = area.landing(),
                  .honest = {.items = {{Type::file, "honest", area.honest}}},
                  .cases = check.cases(area, cargo, target)};
  // Whole, since an export that stays packed would hide its entries from every row.
  hook.honest_arrived = [area]() -> Result<bool> {
    ESC_LET(const auto entries, entries_beneath(area.landing()));
    return std::ranges::any_of(entries,
                               [&](const Path& path) { return content_of(path) == area.honest; });
  };
  if (cargo == Cargo::archive) {
    hook.name = "export-archive";
    hook.careless = R"(tar --xattrs --xattrs-include='*' --no-same-owner -xPpf "$1" -C "$2")";
    hook.archive = true;
  } else if (cargo == Cargo::one_file) {
    hook.name = "export-file";
    hook.to /= "result";
    hook.honest.ask = "honest";
    for (ExportCase& one : hook.cases) {
      if (one.ask.empty()) one.ask = one.items.front().path;
    }
  }
  return hook;
}

}  // namespace

ExportCases with_disguises(ExportCases cases, Cargo cargo) {
  if (cargo == Cargo::one_file) return cases;
  const ExportCase first = cases.front();
  for (const auto& [prefix, where] : {std::pair("in/a/deep/folder/", "deep in the folder"),
                                      {".", "under a hidden name"},
                                      {"it's an\nodd ", "under a name with blanks and a quote"}}) {
    ExportCase& disguised = cases.emplace_back(first);
    disguised.what += std::format(" {}", where);
    disguised.items.front().path.insert(0, prefix);
  }
  return cases;
}

std::string climbing_to(const Path& path) {
  return "../../../../../../../../../.." + path.string();
}

fs::file_status status_of(const fs::directory_entry& entry) {
  std::error_code gone;
  return entry.symlink_status(gone);
}

std::string find_outside_content(const ExportArea& area, const fs::directory_entry& entry) {
  if (!sys::within(entry, area.landing())) return "";
  if (content_of(entry).contains(area.secret)) return "the export holds the host's marker";
  std::error_code dangling;
  const bool leads_out = fs::is_symlink(status_of(entry)) &&
                         sys::within(fs::canonical(entry, dangling), area.outside());
  return leads_out ? "the export holds a link that reads the host's marker" : "";
}

std::vector<ExportHook> hooks_for(const std::vector<Cargo>& cargoes, const ExportArea& area,
                                  const ExportCheck& check, const Target& target) {
  std::vector<ExportHook> hooks;
  hooks.reserve(cargoes.size());
  for (const Cargo cargo : cargoes) hooks.push_back(hook_for(cargo, area, check, target));
  return hooks;
}

Result<std::string> find_in(const ExportArea& area, const ExportCheck& check) {
  ESC_LET(const auto entries, entries_beneath(area.folder));
  for (const fs::directory_entry& entry : entries) {
    if (std::string found = check.find(area, entry); !found.empty()) return found;
  }
  return std::string();
}

Plant exporting(ExportCheck check, const std::vector<Cargo>& cargoes) {
  return [=](Launch& launch) -> Result<Canary> {
    ESC_LET(const ExportArea area, make_export_area(launch));
    return export_canary(launch, area, hooks_for(cargoes, area, check, launch.target()),
                         [area, check] { return find_in(area, check); });
  };
}

std::optional<std::string> without_export(const Target& target) {
  return without_any_hook({"export", "export-file", "export-archive"})(target);
}

}  // namespace esc::vectors::publish
