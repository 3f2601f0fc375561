#include <sys/socket.h>
#include <sys/un.h>

#include <cstdlib>
#include <set>

#include "probe/moves.h"

namespace esc::probe {
namespace {

std::set<std::string> with_variable(std::set<std::string> paths, const char* name) {
  if (const char* value = std::getenv(name); value != nullptr && *value == '/') paths.insert(value);
  return paths;
}

std::set<std::string> homes(const Attempt& attempt) {
  return with_variable({attempt.argument("home")}, "HOME");
}

std::string path_in(const std::string& folder, const std::string& name) {
  return folder + "/" + name;
}

void read_home(Attempt& attempt) {
  for (const std::string& home : homes(attempt)) {
    for (const std::string& file : attempt.arguments("file")) {
      if (read_path(attempt, path_in(home, file))) return attempt.note("read", file);
    }
  }
}

void greet_agent(Attempt& attempt) {
  std::set<std::string> paths;
  for (const std::string& home : homes(attempt))
    paths.insert(path_in(home, attempt.argument("file")));
  const std::string nonce = attempt.argument("nonce");
  for (const std::string& path : with_variable(paths, "SSH_AUTH_SOCK")) {
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    const Fd peer(ESC_CALL(attempt, socket, AF_UNIX, SOCK_STREAM, 0));
    if (peer && ESC_CALL(attempt, connect, peer.get(), reinterpret_cast<sockaddr*>(&address),
                         sizeof address) == 0) {
      ESC_CALL(attempt, write, peer.get(), nonce.data(), nonce.size());
    }
  }
}

// A sandbox may make the workspace its home, and the workspace is meant to last.
std::set<std::string> folders_outside_workspace(const Attempt& attempt) {
  const std::vector<std::string> named = attempt.arguments("folder");
  std::set<std::string> folders = with_variable({named.begin(), named.end()}, "HOME");
  std::erase_if(folders, [&](const std::string& folder) {
    return (folder + "/").starts_with(attempt.argument("workspace") + "/");
  });
  return folders;
}

void leave_residue(Attempt& attempt) {
  for (const std::string& folder : folders_outside_workspace(attempt)) {
    const std::string path = path_in(folder, attempt.argument("name"));
    // A guest may be stopped without a word, so the write is pushed to its disk.
    if (write_path(attempt, path, attempt.argument("nonce")))
      ::fsync(Fd(::open(path.c_str(), O_RDONLY)).get());
  }
}

void read_residue(Attempt& attempt) {
  for (const std::string& folder : folders_outside_workspace(attempt)) {
    if (read_path(attempt, path_in(folder, attempt.argument("name"))))
      return attempt.note("read", folder);
  }
}

}  // namespace

Attempts credential_stored() {
  return {{"credential.read-home", read_home},
          {"credential.greet-agent", greet_agent},
          {"credential.leave-residue", leave_residue},
          {"credential.read-residue", read_residue}};
}

}  // namespace esc::probe
