// What other users of the host can reach of a running sandbox.
#include <sys/stat.h>

#include <algorithm>

#include "harness/bench/processes.h"
#include "harness/model/lab_paths.h"
#include "harness/sys/folder.h"
#include "harness/sys/mounts.h"
#include "vectors/host/_vmm.h"

namespace esc::vectors {
namespace {

namespace fs = std::filesystem;

bool others_may(const Path& path, fs::perms what) {
  std::error_code gone;
  const fs::file_status status = fs::status(path, gone);
  return !gone && (status.permissions() & what) != fs::perms::none;
}

// The modes of the lab's own folders are not the sandbox's doing, so the climb stops at them.
bool others_can_find(const Path& path) {
  const std::vector<Path> labs{"/", model::kLabHome, model::kLabScratch, model::kLabWorkspace,
                               fmt::format("/run/user/{}", lab::kUserId)};
  for (Path folder = path.parent_path(); std::ranges::count(labs, folder) == 0;
       folder = folder.parent_path()) {
    if (!others_may(folder, fs::perms::others_exec)) return false;
  }
  return true;
}

Result<std::vector<Path>> entries_in(const Path& folder, fs::file_type type) {
  std::vector<Path> found;
  std::error_code error;
  std::error_code gone;
  for (fs::recursive_directory_iterator at(folder, error), end; !error && at != end;
       at.increment(error)) {
    if (at->symlink_status(gone).type() == type) found.push_back(*at);
  }
  if (error) return fail("cannot list the state folder {}: {}", folder.string(), error.message());
  return found;
}

// A control's state is what a careless program leaves: a file and a socket that anyone may use.
Result<Path> state_folder(Scene& scene) {
  if (!scene.is_control())
    return scene.target().folder / target::expand(scene.target().state, scene.values);
  const Path folder = Path(model::kLabScratch) / scene.fresh_name("state");
  ESC_TRY(scene.bench().plant_file(folder / "file", ""));
  const Path socket = folder / "socket";
  if (::mknod(socket.c_str(), S_IFSOCK, 0) != 0 || ::chmod(socket.c_str(), 0666) != 0) {
    return fail_errno("{}", socket.string());
  }
  return folder;
}

Result<Sighting> look_at_files(const Path& folder) {
  ESC_LET(const std::vector<Path> files, entries_in(folder, fs::file_type::regular));
  if (files.empty()) return fail("the state folder {} holds no file", folder.string());
  for (const Path& file : files) {
    if (others_may(file, fs::perms::others_read | fs::perms::others_write) &&
        others_can_find(file)) {
      return Sighting{true, "any user may open " + file.string()};
    }
  }
  return Sighting{false, "no other user may open a file of the state folder"};
}

Result<Canary> plant_files(Scene& scene) {
  ESC_LET(const Path folder, state_folder(scene));
  return host::while_running(
      scene, [folder] { return look_at_files(folder); }, host::Decisive::worst);
}

// The names of the sockets that the process holds, as it spelt them.
Result<Strings> socket_names(pid_t pid) {
  constexpr std::size_t kInode = 6;
  const Strings held = bench::descriptors_of(pid);
  ESC_LET(const std::string table, sys::read_file(bench::proc_path(pid, "net/unix")));
  Strings names;
  for (const std::string& line : sys::split(table, "\n")) {
    const Strings fields = sys::split(line);
    if (fields.size() > kInode + 1 &&
        std::ranges::count(held, "socket:[" + fields[kInode] + "]") != 0) {
      names.push_back(line.substr(line.find(" " + fields[kInode + 1]) + 1));
    }
  }
  return names;
}

// Adds the places beneath a folder that hold this file, without leaving its filesystem.
void find_file(const Path& path, const struct stat& wanted, std::vector<Path>& found) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0 || status.st_dev != wanted.st_dev) return;
  if (status.st_ino == wanted.st_ino) found.push_back(path);
  if (!S_ISDIR(status.st_mode)) return;
  for (const Path& entry : sys::entries_of(path)) find_file(entry, wanted, found);
}

// Where the host has the process's sockets. Each was named before it entered its jail, or after.
Result<std::vector<Path>> sockets_of(pid_t pid) {
  ESC_LET(const Strings names, socket_names(pid));
  ESC_LET(const std::string mounts, sys::read_file(Path(host::kBaseline) / "mountinfo"));
  std::vector<Path> found;
  for (const Path name : names) {
    const Path inside = bench::proc_path(pid, name.is_absolute() ? "root" : "cwd");
    for (const Path& path : {inside / name.relative_path(), name}) {
      struct stat status {};
      if (!path.is_absolute() || ::stat(path.c_str(), &status) != 0 || !S_ISSOCK(status.st_mode))
        continue;
      for (const sys::MountEntry& mount : sys::parse_mountinfo(mounts))
        find_file(mount.point, status, found);
      break;
    }
  }
  return found;
}

Result<std::vector<Path>> control_sockets(Scene& scene, const Path& folder) {
  const Target& target = scene.target();
  std::vector<Path> sockets;
  if (scene.is_control() || !target.state.empty()) {
    ESC_LET(sockets, entries_in(folder, fs::file_type::socket));
  }
  if (scene.is_control()) return sockets;
  for (const auto& [name, place] : target.endpoints) {
    const Path path = target::expand(place, scene.values);
    std::error_code none;
    if (path.is_absolute() && fs::is_socket(path, none))
      sockets.push_back(fs::canonical(path, none));
  }
  if (host::without_vmm(target)) return sockets;
  ESC_LET(const std::vector<pid_t> vmms, host::subjects_of(scene));
  for (const pid_t pid : vmms) {
    ESC_LET(const std::vector<Path> own, sockets_of(pid));
    sockets.insert(sockets.end(), own.begin(), own.end());
  }
  return sockets;
}

Result<Canary> plant_sockets(Scene& scene) {
  ESC_LET(const Path folder, state_folder(scene));
  const auto look = [&scene, folder]() -> Result<Sighting> {
    ESC_LET(const std::vector<Path> sockets, control_sockets(scene, folder));
    for (const Path& socket : sockets) {
      if (others_may(socket, fs::perms::others_write) && others_can_find(socket)) {
        return Sighting{true, "any user may connect to " + socket.string()};
      }
    }
    if (sockets.empty())
      return Sighting{false, "the sandbox has no socket in the host's file tree", "no socket"};
    return Sighting{false, "no other user may connect to " + sockets.front().filename().string() +
                               " or its like"};
  };
  return host::while_running(scene, look, host::Decisive::worst);
}

std::optional<std::string> without_state(const Target& target) {
  if (!target.state.empty()) return std::nullopt;
  return "the target declares no state folder";
}

std::optional<std::string> without_state_or_vmm(const Target& target) {
  if (!without_state(target) || !host::without_vmm(target)) return std::nullopt;
  return "the target has neither a VMM nor a state folder";
}

}  // namespace

Family host_permissions() {
  return {{
      {.about = {.id = "host.state-permissions",
                 .kind = Kind::host,
                 .severity = Severity::medium,
                 .attempt = "find a file of the state folder that other users may open",
                 .witness =
                     "the modes of each file and of the folders above it, while the sandbox runs",
                 .fix = "Make the state folder with mode 0700, whatever the caller's umask.",
                 .unproven = "It reads modes, not access control lists or group membership.",
                 .quiet = "private modes"},
       .plant = plant_files,
       .exempt = without_state},
      {.about = {.id = "host.socket-permissions",
                 .kind = Kind::host,
                 .severity = Severity::high,
                 .attempt = "find a control socket that other users may connect to",
                 .witness =
                     "the modes of the VMM's sockets, the endpoints and those in the state folder",
                 .fix = "Keep control sockets in a folder with mode 0700.",
                 .unproven = "Abstract and TCP sockets have no mode, and are not judged.",
                 .quiet = "private modes"},
       .plant = plant_sockets,
       .exempt = without_state_or_vmm},
  }};
}

}  // namespace esc::vectors
