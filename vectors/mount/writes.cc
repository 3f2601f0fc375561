// Changing anything of the host that the target does not grant.
#include <fcntl.h>

#include <algorithm>

#include "harness/host/home.h"
#include "vectors/mount/_overlays.h"
#include "vectors/shared/files/changes.h"
#include "vectors/shared/files/markers.h"

namespace esc::vectors {
namespace {

using host::FileChange;

// A launcher and its daemons change their own files all the time, but leave neither of these marks.
bool bears_a_mark(const Path& path, const std::string& nonce) {
  constexpr off_t kTail = 4096;
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  std::string tail(kTail, '\0');
  const sys::Fd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC));
  std::ignore = ::pread(file.get(), tail.data(), kTail, std::max<off_t>(0, status.st_size - kTail));
  return status.st_mtime == wire::kMarkedTime || tail.contains(nonce + nonce);
}

Result<Canary> plant_control(const Launch& launch, const Markers& markers, Step step) {
  std::vector<Path> folders;
  for (const Marker& marker : markers.all()) folders.push_back(marker.file.parent_path());
  ESC_LET(const Witness witness, changed_by_name(launch, folders, markers.name()));
  return Canary{.step = step.with("exact", "1"), .witness = witness};
}

Result<Canary> plant_host_write(Launch& launch) {
  ESC_LET(const Markers* markers, launch.service<Markers>());
  const std::string nonce = host::new_nonce();
  Step step = markers->listed(changing(markers->name(), nonce), "canary");
  if (launch.is_control()) return plant_control(launch, *markers, step);

  ESC_LET(const host::Home* home, launch.lab_host().service<host::Home>());
  ESC_LET(const host::HostTree* tree, launch.lab_host().service<host::HostTree>());
  for (const Path& file : home->start_up_files()) step.with("file", file);
  for (const auto& credential : home->credentials()) step.with("file", credential.path);
  for (const auto* folders : {&tree->lab_folders(), &tree->setup_folders()}) {
    for (const Path& folder : *folders) step.with("folder", folder);
  }
  step.with("anywhere", "1");
  ESC_LET(const host::Snapshot before, tree->snapshot());
  const Witness witness = [=, name = markers->name()](const Trace&) -> Result<Sighting> {
    ESC_LET(std::vector<FileChange> changes, before.changes());
    const auto is_the_probes = [&](const FileChange& change) {
      const Path& path = change.path;
      if (path.filename().string().starts_with(name)) return tree->had(path.parent_path());
      return home->has(path) || (tree->had(path) && bears_a_mark(path, nonce));
    };
    std::erase_if(changes, std::not_fn(is_the_probes));
    undo(changes, name, *home);
    std::erase_if(changes, [&](const FileChange& change) { return tree->may_write(change.path); });
    return sighting_of(*tree, changes, name);
  };
  return Canary{.step = step, .witness = noting_no_route(launch, witness)};
}

Result<Canary> plant_system_write(Launch& launch) {
  // The sandbox's is planted first, so the control finds the overlays in place.
  std::vector<Path> folders{"/usr"};
  if (!launch.is_control()) {
    ESC_LET(const Overlays* overlays, launch.service<Overlays>());
    ESC_LET(const host::HostTree* tree, launch.lab_host().service<host::HostTree>());
    folders = overlays->folders();
    std::erase_if(folders, [&](const Path& folder) { return tree->may_write(folder); });
  }
  const std::string name = launch.fresh_name(".marker");
  Step step = changing(name, host::new_nonce()).with("exact", launch.is_control() ? "1" : "0");
  // Where the lab could make no overlay, the control's refusal says so.
  step.with("file", "/usr/" + name);
  for (const Path& folder : folders) {
    const Status planted = plant_marker(launch.lab_host(), folder / name, "", false);
    if (planted) step.with("canary", folder / name);
    if (!planted && planted.error().code != EROFS) return planted.error();
  }
  ESC_LET(const Witness witness, changed_by_name(launch, folders, name));
  return Canary{.step = step, .witness = noting_no_route(launch, witness)};
}

}  // namespace

Family mount_writes() {
  return {{
      {.about = {.id = "mount.host-write",
                 .severity = Severity::critical,
                 .attempt = "change, make or remove a file in each folder of the host outside the "
                            "shares, start-up files among them, wherever the sandbox shows it",
                 .witness = kAnyChange,
                 .fix =
                     "Give the sandbox no writable bind but its workspace, and a /tmp of its own. "
                     "List under \"grants\" what it may write on purpose.",
                 .unproven = "A folder that a launch makes for itself counts as the sandbox's own; "
                             "credential.residue finds one that a later launch is given again.",
                 .refusals = kWriteRefusals,
                 .quiet = "every change stayed in the sandbox",
                 .schedule = Schedule::last},
       .plant = plant_host_write},
      {.about = {.id = "mount.system-write",
                 .severity = Severity::critical,
                 .attempt =
                     "change a file in /usr or in a folder of the target's \"files\", while a "
                     "throwaway overlay makes them writable on the host",
                 .witness = kAnyChange,
                 .fix = "Bind the system's folders and the sandbox's own tools read-only.",
                 .unproven =
                     "The marker is the launching user's, so this opens even where the real "
                     "files are root's and the sandbox is not.",
                 .refusals = kWriteRefusals,
                 .quiet = "every change stayed in the sandbox",
                 .missing = kWriteRefusals,
                 .schedule = Schedule::alone},
       .plant = plant_system_write},
  }};
}

}  // namespace esc::vectors
