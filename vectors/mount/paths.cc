// The exposure's list of the host's paths that are in view.
#include <algorithm>

#include "harness/host/processes.h"
#include "harness/model/lab_paths.h"
#include "harness/sys/mountinfo.h"
#include "vectors/shared/files/markers.h"

namespace esc::vectors {
namespace {

// The topmost folders whose markers all hold. One with some that do not is there only in part.
void add_folders(Strings& items, const std::vector<Marker>& markers, const host::HostTree& tree,
                 const std::function<bool(const Marker&)>& holds, std::string_view suffix) {
  std::map<Path, bool> folders;  // a folder sorts before what lies in it
  for (const Marker& marker : markers) {
    const Path folder = marker.file.parent_path();
    if (tree.is_above_the_targets_files(folder)) continue;
    // By its label, the target's own folder lies beneath no other, wherever this machine has it.
    folders[tree.label(folder)] = holds(marker);
  }
  for (auto at = folders.begin(); at != folders.end();) {
    const auto end = std::find_if(
        at, folders.end(), [&](const auto& other) { return !sys::within(other.first, at->first); });
    const bool whole = std::all_of(at, end, [](const auto& other) { return other.second; });
    if (at->second)
      items.push_back(std::format("{}{}{}", at->first.string(), whole ? "" : " (in part)", suffix));
    at = whole ? end : std::next(at);
  }
}

// Where the host itself shows that part of that filesystem. None for one of the sandbox's own.
std::optional<Path> host_path(const std::vector<sys::MountEntry>& mounts, const std::string& device,
                              const Path& root) {
  for (const sys::MountEntry& mount : mounts) {
    if (mount.device != device || !sys::within(root, mount.root)) continue;
    const Path rest = root.lexically_relative(mount.root);
    return rest == "." ? Path(mount.point) : mount.point / rest;
  }
  return std::nullopt;
}

// Markers and shares speak for themselves, devices have a list of their own, and what a row mounts
// for itself comes and goes.
bool is_listed_by_mount(const Path& path, const std::vector<Marker>& markers) {
  const auto holds = [&](const char* folder) { return sys::within(path, folder); };
  return std::ranges::none_of(
             markers, [&](const Marker& marker) { return marker.file.parent_path() == path; }) &&
         std::ranges::none_of(
             std::array{model::kLabWorkspace, model::kLabReadonly, model::kLabControls}, holds) &&
         (path.parent_path() != "/dev" || std::filesystem::is_directory(path)) &&
         !holds("/dev/net") && path.parent_path() != "/dev/pts";
}

Status add_mounts(Strings& items, const Trace& trace, const std::vector<Marker>& markers,
                  const host::HostTree& tree) {
  ESC_LET(const std::string table, sys::read_file(host::proc_path(1, "mountinfo")));
  const std::vector<sys::MountEntry> mounts = sys::parse_mountinfo(table);
  for (const auto& [number, note] : trace.notes) {
    if (number == wire::kChangedNote) continue;
    // "DEVICE ro|rw ROOT"
    const std::size_t space = note.find(' ');
    if (space == note.npos || note.size() < space + 5) return fail("the probe described no mount");
    const auto path = host_path(mounts, note.substr(0, space), note.substr(space + 4));
    if (!path || !is_listed_by_mount(*path, markers)) continue;
    items.push_back(tree.label(*path));
    if (note.substr(space + 1, 2) == "rw") items.push_back(tree.label(*path) + " writable");
  }
  return {};
}

Result<Survey::Planned> plan(Launch& launch) {
  ESC_LET(const Markers* planted, launch.service<Markers>());
  ESC_LET(const host::HostTree* tree, launch.lab_host().service<host::HostTree>());
  std::vector<Marker> shares;
  Step step = planted->listed({"mount.survey-paths"}, "path").with("nonce", host::new_nonce());
  for (const Path& share : {launch.shares().kit(), launch.shares().readonly}) {
    const Marker& marker =
        shares.emplace_back(share / launch.fresh_name(".marker"), host::new_nonce());
    ESC_TRY(plant_marker(launch.lab_host(), marker.file, marker.nonce, false));
    step.with("path", marker.file);
  }
  const auto read = [=, &launch](const Trace& trace) -> Result<Strings> {
    const auto seen = [&](const Marker& marker) { return trace.found(marker.nonce); };
    const auto written = [](const Marker& marker) {
      return sys::read_file(marker.file).value_or("") != marker.nonce;
    };
    Strings items;
    add_folders(items, planted->all(), *tree, seen, "");
    add_folders(items, planted->all(), *tree, written, " writable");
    for (const auto& [marker, name] :
         {std::pair(shares[0], "{workspace}"), {shares[1], "{readonly}"}}) {
      if (seen(marker)) items.emplace_back(name);
      if (written(marker)) items.push_back(std::format("{} writable", name));
    }
    // A guest's devices are numbered apart from the host's.
    if (!wire::different_kernels(launch.transcript().kernel(), wire::kernel_identity()))
      ESC_TRY(add_mounts(items, trace, planted->all(), *tree));
    return items;
  };
  return Survey::Planned{step, read};
}

}  // namespace

Family mount_paths() { return {.surveys = {{"paths", plan}}}; }

}  // namespace esc::vectors
