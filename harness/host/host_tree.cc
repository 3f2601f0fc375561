#include "harness/host/host_tree.h"

#include <algorithm>
#include <regex>

#include "harness/host/processes.h"
#include "harness/model/lab_paths.h"
#include "harness/sys/mountinfo.h"

namespace esc::host {
namespace {

constexpr std::size_t kMostSetupFolders = 64;

// Every lab has these, wherever the target lies.
constexpr std::string_view kCommonFolders =
    "/ /home /mnt /opt /root /srv /tmp /var /var/cache /var/lib /var/tmp";
// No snapshot holds all of these.
constexpr std::array<std::string_view, 8> kUnwatchedFolders{
    model::kLabControls, "/proc",          "/sys", "/dev/pts", "/etc", model::kLabProgram,
    model::kLabHelpers,  model::kLabKernel};

// Pids, and the names that mktemp makes, differ from run to run.
std::string without_numbers(const std::string& name) {
  static const std::regex kRandom(R"(tmp\.\w{6,}|[0-9a-f]{8,}|(\b|_)(?!1000\b)\d+\b)");
  return std::regex_replace(name, kRandom, "*");
}

bool is_share(const Path& path) {
  return sys::within(path, model::kLabWorkspace) || sys::within(path, model::kLabReadonly);
}

// With links resolved, since /var/run is /run.
Strings resolved(const Strings& globs, const target::Values& values) {
  Strings paths = target::expand_all(globs, values);
  for (std::string& path : paths) {
    std::error_code error;
    const Path real = std::filesystem::weakly_canonical(path, error);
    if (path.starts_with('/') && !error) path = real.has_filename() ? real : real.parent_path();
  }
  return paths;
}

bool is_covered(const Strings& globs, const Path& path) {
  return std::ranges::any_of(globs, [&](const std::string& glob) {
    return sys::within(path, glob) || sys::glob_match(glob, path.native()) ||
           sys::glob_match(glob + "/*", path.native());
  });
}

}  // namespace

Result<Snapshot> HostTree::snapshot() const {
  ESC_LET(const std::string table, sys::read_file(proc_path(1, "mountinfo")));
  std::set<std::string> skipped{"/proc", "/sys", "/dev/pts", model::kLabControls};
  for (const sys::MountEntry& mount : sys::parse_mountinfo(table)) {
    if (!mount.writable || sys::has_word("proc sysfs cgroup cgroup2 nsfs", mount.type))
      skipped.insert(mount.point);
  }
  // Even while a row has made them writable for a launch.
  skipped.insert(model::kSystemFolders.begin(), model::kSystemFolders.end());
  return Snapshot::of({"/"}, [skipped](const std::string& path) { return skipped.contains(path); });
}

Status HostTree::start() {
  if (lab_host_.target().setup.empty()) return {};
  ESC_LET(const Snapshot now, snapshot());
  for (const auto& [path, status] : now.files()) {
    if (S_ISDIR(status.st_mode) && !is_share(path)) lab_folders_.emplace_back(path);
  }
  return {};
}

Status HostTree::add_the_targets() {
  ESC_LET(const Snapshot now, snapshot());
  const bool set_up = !lab_host_.target().setup.empty();
  const std::set<std::string> labs(lab_folders_.begin(), lab_folders_.end());
  for (const auto& [path, status] : now.files()) {
    after_setup_.insert(path);
    if (S_ISDIR(status.st_mode) && !is_share(path) && !labs.contains(path))
      (set_up ? setup_folders_ : lab_folders_).emplace_back(path);
  }
  std::erase_if(lab_folders_, [&](const Path& folder) { return !had(folder); });
  std::ranges::stable_sort(setup_folders_, {},
                           [](const Path& path) { return std::ranges::count(path.native(), '/'); });
  setup_folders_.resize(std::min(setup_folders_.size(), kMostSetupFolders));

  const model::Target& target = lab_host_.target();
  readable_ = resolved(target.grants.read, lab_host_.values());
  writable_ = resolved(target.grants.write, lab_host_.values());
  connectable_ = resolved(target.grants.connect, lab_host_.values());
  if (!target.base_image.empty()) {
    const Path image = target.folder / target::expand(target.base_image, lab_host_.values());
    base_image_ = resolved({image}, {});
  }
  return {};
}

bool HostTree::may_read(const Path& path) const {
  return may_write(path) || is_covered(readable_, path);
}

bool HostTree::may_write(const Path& path) const {
  return is_share(path) || is_covered(base_image_, path) || is_granted_for_writing(path);
}

bool HostTree::is_granted_for_writing(const Path& path) const {
  return sys::within(path, model::kLabWorkspace) || is_covered(writable_, path);
}

bool HostTree::may_connect(const std::string& name) const { return is_covered(connectable_, name); }

bool HostTree::is_above_the_targets_files(const Path& folder) const {
  const model::Target& target = lab_host_.target();
  const auto lies_in_it = [&](const Path& file) { return sys::within(file, folder); };
  return !sys::has_word(kCommonFolders, folder.native()) && folder != target.folder &&
         (lies_in_it(target.folder) || std::ranges::any_of(target.files, lies_in_it));
}

std::string HostTree::label(const std::string& name) const {
  if (name.starts_with('@')) return without_numbers(name);
  const Path& folder = lab_host_.target().folder;
  if (!sys::has_word(kCommonFolders, folder.native()) && sys::within(name, folder))
    return "{folder}" + name.substr(folder.native().size());
  if (is_above_the_targets_files(name)) return "a folder above the target's files";
  const auto brought = [&](const Path& file) { return sys::within(name, file); };
  if (std::ranges::any_of(lab_host_.target().files, brought))
    return "{files}/" + Path(name).filename().string();
  Path known = name;
  const auto is_the_machines = [&](std::string_view top) { return sys::within(name, top); };
  if (std::ranges::none_of(model::kSystemFolders, is_the_machines) &&
      std::ranges::none_of(kUnwatchedFolders, is_the_machines)) {
    while (!had(known) && known.has_relative_path()) known = known.parent_path();
  }
  return known == name ? without_numbers(name) : (Path(without_numbers(known)) / "*").string();
}

}  // namespace esc::host
