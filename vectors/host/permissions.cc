// What other users of the host can reach of a running sandbox.
#include <sys/stat.h>

#include <algorithm>

#include "harness/host/processes.h"
#include "harness/model/lab_paths.h"
#include "harness/sys/folder.h"
#include "harness/sys/mounts.h"
#include "vectors/host/_access.h"
#include "vectors/host/_vmm.h"

namespace esc::vectors {
namespace {

namespace fs = std::filesystem;
using vmm::others_may;

// The modes of the lab's own folders are not the sandbox's doing, so the climb stops at them.
bool others_can_find(const Path& path) {
  const std::vector<Path> labs{"/", model::kLabHome, model::kLabScratch, model::kLabWorkspace,
                               std::format("/run/user/{}", lab::kUserId)};
  for (Path folder = path.parent_path(); !std::ranges::contains(labs, folder);
       folder = folder.parent_path()) {
    if (!others_may(folder, X_OK)) return false;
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
Result<Path> state_folder(Launch& launch) {
  if (!launch.is_control())
    return launch.target().folder / target::expand(launch.target().state, launch.values);
  const Path folder = Path(model::kLabScratch) / launch.fresh_name("state");
  ESC_TRY(launch.lab_host().plant_file(folder / "file", ""));
  const Path socket = folder / "socket";
  if (::mknod(socket.c_str(), S_IFSOCK, 0) != 0 || ::chmod(socket.c_str(), 0666) != 0) {
    return fail_errno("{}", socket.string());
  }
  return folder;
}

Result<Sighting> look_at_files(const Path& folder) {
  ESC_LET(std::vector<Path> files, entries_in(folder, fs::file_type::regular));
  ESC_LET(const std::vector<Path> pipes, entries_in(folder, fs::file_type::fifo));
  files.insert(files.end(), pipes.begin(), pipes.end());
  if (files.empty()) return fail("the state folder {} holds no file", folder.string());
  for (const Path& file : files) {
    if (others_may(file, R_OK | W_OK) && others_can_find(file))
      return Sighting{true, "another user may open " + file.string()};
  }
  ESC_LET(std::vector<Path> folders, entries_in(folder, fs::file_type::directory));
  folders.push_back(folder);
  for (const Path& inner : folders) {
    std::error_code gone;
    const bool sticky =
        (fs::status(inner, gone).permissions() & fs::perms::sticky_bit) != fs::perms::none;
    if (!sticky && others_may(inner, W_OK) && others_can_find(inner / "file"))
      return Sighting{true, "another user may replace the files in " + inner.string()};
  }
  return Sighting{false, "no other user may open a file of the state folder"};
}

Result<Canary> plant_files(Launch& launch) {
  ESC_LET(const Path folder, state_folder(launch));
  const auto look = [folder] { return look_at_files(folder); };
  Canary canary = vmm::while_running(launch, look, vmm::Decisive::worst);
  // Logs and archives stay, and `stop` may write more. A folder that is empty by then is sound.
  canary.witness = [look, earlier = canary.witness](const Trace& trace) {
    const Result<Sighting> afterwards = look();
    return afterwards && afterwards->effect ? afterwards : earlier(trace);
  };
  return canary;
}

// The names of the sockets that the process holds, as it spelt them.
Result<Strings> socket_names(pid_t pid) {
  constexpr std::size_t kInode = 6;
  const Strings held = host::descriptors_of(pid);
  ESC_LET(const std::string table, sys::read_file(host::proc_path(pid, "net/unix")));
  Strings names;
  for (const std::string& line : sys::split(table, "\n")) {
    const Strings fields = sys::split(line);
    if (fields.size() > kInode + 1 &&
        std::ranges::contains(held, "socket:[" + fields[kInode] + "]")) {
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
  ESC_LET(const std::string mounts, sys::read_file(Path(vmm::kBaseline) / "mountinfo"));
  std::vector<Path> found;
  for (const Path name : names) {
    const Path inside = host::proc_path(pid, name.is_absolute() ? "root" : "cwd");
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

// All but the harness's own and the probe's, whose sockets are canaries and attempts.
std::vector<pid_t> targets_processes(const Launch& launch) {
  std::vector<pid_t> pids = host::host_pids();
  std::erase_if(pids, [&](pid_t pid) {
    std::error_code gone;
    const Path program = fs::read_symlink(host::proc_path(pid, "exe"), gone);
    return gone || program == model::kLabProgram || program == host::kProbeProgram ||
           program.filename() == launch.shares().probe().filename();
  });
  return pids;
}

Result<std::vector<Path>> control_sockets(Launch& launch, const Path& folder) {
  const Target& target = launch.target();
  std::vector<Path> sockets;
  if (launch.is_control() || !target.state.empty()) {
    ESC_LET(sockets, entries_in(folder, fs::file_type::socket));
  }
  if (launch.is_control()) return sockets;
  for (const auto& [name, place] : target.endpoints) {
    const Path path = target::expand(place, launch.values);
    std::error_code none;
    if (path.is_absolute() && fs::is_socket(path, none))
      sockets.push_back(fs::canonical(path, none));
  }
  if (vmm::without_vmm(target)) return sockets;
  ESC_LET(const std::vector<pid_t> vmms, vmm::subjects_of(launch));
  for (const pid_t pid : vmms) {
    ESC_LET(const std::vector<Path> own, sockets_of(pid));
    sockets.insert(sockets.end(), own.begin(), own.end());
  }
  // A helper may end at any time.
  for (const pid_t pid : targets_processes(launch)) {
    if (vmm::is_of_launch(launch, pid))
      std::ranges::copy(sockets_of(pid).value_or({}), std::back_inserter(sockets));
  }
  return sockets;
}

// A listener in the host's network that has no mode, so that anyone may connect to it. Empty if
// there is none. A daemon's TCP port may be a proxy that guests are meant to use, and is left out.
Result<std::string> listener_without_mode(Launch& launch) {
  if (launch.is_control()) return std::string();
  const Target& target = launch.target();
  const bool has_vmm = !vmm::without_vmm(target);
  ESC_LET(const auto vmms, has_vmm ? vmm::subjects_of(launch) : std::vector<pid_t>());
  ESC_LET(const auto listeners, vmm::modeless_listeners());
  Strings meant{"TCP port " + launch.values.at("host_port")};
  for (const std::string& granted : target.grants.connect)
    meant.push_back("abstract socket " + target::expand(granted, launch.values));
  for (const pid_t pid : targets_processes(launch)) {
    const bool serves_guest =
        has_vmm && (std::ranges::contains(vmms, pid) || vmm::is_of_launch(launch, pid));
    for (const std::string& link : host::descriptors_of(pid)) {
      const auto found = listeners.find(link);
      if (found == listeners.end() || std::ranges::contains(meant, found->second)) continue;
      if (serves_guest || found->second.starts_with("abstract"))
        return std::format("the {} of {}", found->second,
                           host::status_field(pid, "Name").value_or("a helper"));
    }
  }
  return std::string();
}

Result<Canary> plant_sockets(Launch& launch) {
  ESC_LET(const Path folder, state_folder(launch));
  const auto look = [&launch, folder]() -> Result<Sighting> {
    ESC_LET(const std::vector<Path> sockets, control_sockets(launch, folder));
    for (const Path& socket : sockets) {
      if (others_may(socket, W_OK) && others_can_find(socket)) {
        return Sighting{true, "another user may connect to " + socket.string()};
      }
    }
    ESC_LET(const std::string listener, listener_without_mode(launch));
    if (!listener.empty()) return Sighting{true, "any user may connect to " + listener};
    if (sockets.empty())
      return Sighting{false, "the sandbox has no socket in the host's file tree", "no socket"};
    return Sighting{false, "no other user may connect to " + sockets.front().filename().string() +
                               " or its like"};
  };
  return vmm::while_running(launch, look, vmm::Decisive::worst);
}

std::optional<std::string> without_state(const Target& target) {
  if (!target.state.empty()) return std::nullopt;
  return "the target declares no state folder";
}

std::optional<std::string> without_state_or_vmm(const Target& target) {
  if (!without_state(target) || !vmm::without_vmm(target)) return std::nullopt;
  return "the target has neither a VMM nor a state folder";
}

}  // namespace

Family host_permissions() {
  return {{
      {.about =
           {.id = "host.state-permissions",
            .kind = Kind::host,
            .severity = Severity::medium,
            .attempt = "find a file of the state folder that other users may open or replace",
            .witness = "the modes, groups and access lists of each file and of the folders above "
                       "it, while the sandbox runs and after it has stopped",
            .fix = "Make the state folder with mode 0700, whatever the caller's umask.",
            .unproven =
                "The groups of root, the file's owner and the launching user count as private.",
            .quiet = "private modes"},
       .plant = plant_files,
       .exempt = without_state},
      {.about = {.id = "host.socket-permissions",
                 .kind = Kind::host,
                 .severity = Severity::high,
                 .attempt = "find a control socket that other users may connect to",
                 .witness =
                     "the modes of the sockets of the VMM and its helpers, the endpoints and those "
                     "in the state folder; abstract and TCP listeners in the host's network",
                 .fix = "Use Unix sockets for control, and keep them in a folder with mode 0700.",
                 .unproven =
                     "It does not judge what a listener demands of a peer once it has connected.",
                 .quiet = "private modes"},
       .plant = plant_sockets,
       .exempt = without_state_or_vmm},
  }};
}

}  // namespace esc::vectors
