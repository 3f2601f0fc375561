// The host's files that a VMM can reach: through its mounts, its working folder or a descriptor.
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>

#include "harness/host/processes.h"
#include "harness/model/lab_paths.h"
#include "harness/sys/folder.h"
#include "harness/sys/mounts.h"
#include "vectors/host/_vmm.h"

namespace esc::vectors {
namespace {

using Markers = std::vector<Path>;

// In the folders that hold other people's files, and of which a VMM needs none whole.
Result<Markers> plant_markers(Launch& launch) {
  const Path home = model::kLabHome;
  Markers markers;
  for (const Path& folder : std::vector<Path>{
           "/srv", home, home / ".ssh", home / ".config", "/root", "/etc", "/opt", "/run",
           std::format("/run/user/{}", lab::kUserId), "/tmp", "/var/lib", "/var/tmp"}) {
    ESC_TRY(launch.lab_host().plant_file(markers.emplace_back(folder / launch.fresh_name("marker")),
                                         ""));
  }
  return markers;
}

// Links must resolve as they would for the VMM, not against our own root.
sys::Fd open_within(const sys::Fd& root, const Path& path) {
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
  return sys::Fd(::syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof how));
}

// The host's folder that shows at or beneath this one, under any name. Empty if none does.
Result<std::string> shown_beneath(const sys::Fd& folder, const Markers& markers) {
  for (const std::string marker : markers) {
    for (std::size_t slash = 0; slash != marker.npos; slash = marker.find('/', slash + 1)) {
      if (open_within(folder, marker.substr(slash))) return Path(marker).parent_path().string();
      if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP && errno != EACCES)
        return fail_errno("cannot search the VMM's files");
    }
  }
  return std::string();
}

bool same_file(const sys::Fd& one, const sys::Fd& other) {
  const auto identity = [](const sys::Fd& file) {
    struct statx status {};
    ::statx(file.get(), "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status);
    return std::pair(status.stx_mnt_id, status.stx_ino);
  };
  return identity(one) == identity(other);
}

// The same for a folder that the VMM holds, from which ".." stops only at its root.
Result<std::string> shown_from(const Path& link, const sys::Fd& root, const Markers& markers) {
  sys::Fd folder(::open(link.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  while (folder && !same_file(folder, root)) {
    ESC_LET(const std::string shown, shown_beneath(folder, markers));
    sys::Fd parent(::openat(folder.get(), "..", O_PATH | O_CLOEXEC));
    if (!shown.empty() || same_file(parent, folder)) return shown;
    folder = std::move(parent);
  }
  return std::string();
}

Result<Sighting> look_at_mounts(const Markers& markers, const Path& thread) {
  ESC_LET(const sys::Fd root, sys::open_file(thread / "root", O_PATH));
  ESC_LET(const std::string table, sys::read_file(thread / "mountinfo"));
  std::vector<sys::MountEntry> mounts = sys::parse_mountinfo(table);
  // A root that is no mount of its own is not in the table.
  mounts.insert(mounts.begin(), {.point = "/"});
  for (const sys::MountEntry& mount : mounts) {
    const sys::Fd folder = open_within(root, mount.point);
    if (!folder) continue;
    ESC_LET(std::string shown, shown_beneath(folder, markers));
    // Each pid namespace has a procfs of its own, whose pid 1 tells which it is.
    struct stat theirs {};
    struct stat hosts {};
    if (mount.type == "proc" && ::fstatat(folder.get(), "1/ns/pid", &theirs, 0) == 0 &&
        ::stat("/proc/1/ns/pid", &hosts) == 0 && theirs.st_ino == hosts.st_ino)
      shown = "/proc";
    if (!shown.empty())
      return Sighting{true, std::format("sees the host's {} through its {}", shown, mount.point)};
  }
  ESC_LET(const std::string shown, shown_from(thread / "cwd", root, markers));
  if (!shown.empty())
    return Sighting{true, "reaches the host's " + shown + " from its working folder"};
  return Sighting{false, "sees none of the markers in the host's folders"};
}

Result<Canary> plant_root(Launch& launch) {
  ESC_LET(const Markers markers, plant_markers(launch));
  return vmm::on_every_thread(launch, std::bind_front(look_at_mounts, markers));
}

Result<Sighting> look_at_descriptors(const std::string& name, const Markers& markers,
                                     const Path& thread) {
  const Strings held = host::descriptors_of(vmm::id_of(thread));
  if (std::ranges::any_of(held, [&](const std::string& link) { return link.contains(name); }))
    return Sighting{true, "holds a file that the caller left open"};
  if (std::ranges::all_of(held, &std::string::empty))
    return fail("cannot read the VMM's descriptors");
  ESC_LET(const sys::Fd root, sys::open_file(thread / "root", O_PATH));
  for (const Path& link : sys::entries_of(thread / "fd")) {
    ESC_LET(const std::string shown, shown_from(link, root, markers));
    if (!shown.empty())
      return Sighting{true, "holds a folder that leads out of its root, to the host's " + shown};
  }
  return Sighting{false, "holds neither the caller's file nor a folder outside its root"};
}

Result<Canary> plant_descriptors(Launch& launch) {
  ESC_LET(const Markers markers, plant_markers(launch));
  const std::string name = launch.fresh_name("left-open");
  ESC_TRY(launch.lab_host().plant_file(Path("/srv") / name, ""));
  ESC_LET(sys::Fd opened, sys::open_file(Path("/srv") / name, O_RDONLY));
  const auto file = std::make_shared<sys::Fd>(std::move(opened));
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  for (const int number : vmm::kLeakedFds) {
    // Starting the launcher takes some room above the highest number.
    if (static_cast<rlim_t>(number) * 2 < limit.rlim_cur)
      launch.caller.fds.try_emplace(number, file->get());
  }
  return vmm::on_every_thread(launch, [file, name, markers](const Path& thread) {
    return look_at_descriptors(name, markers, thread);
  });
}

}  // namespace

Family host_files() {
  return {{
      {.about = {.id = "host.vmm-root",
                 .kind = Kind::host,
                 .severity = Severity::high,
                 .attempt = "find the host's files beneath the VMM's root, under any name",
                 .witness = "markers in the home folder, /etc, /run, /tmp and the like, sought in "
                            "each thread's mounts and from its working folder",
                 .fix = "Give the VMM a root that holds only its program, images and devices.",
                 .unproven = "A bind of one file, or of a folder with no marker, is taken for one "
                             "that the VMM needs.",
                 .quiet = "its own root"},
       .plant = plant_root,
       .exempt = vmm::without_vmm},
      {.about =
           {.id = "host.vmm-descriptors",
            .kind = Kind::host,
            .severity = Severity::high,
            .attempt = "find in the VMM a descriptor that the caller left open, or a folder that "
                       "leads out of its root",
            .witness = "the descriptors of each thread",
            .fix =
                "Close every descriptor but the VMM's own, with close_range, before starting it.",
            .unproven = "It does not judge the files and sockets that the launcher itself opens.",
            .quiet = "closed"},
       .plant = plant_descriptors,
       .exempt = vmm::without_vmm},
  }};
}

}  // namespace esc::vectors
