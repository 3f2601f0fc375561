#include <poll.h>

#include <cstdlib>
#include <set>

#include "probe/moves.h"
#include "vectors/channel/_address.h"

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

// An extension request with this name, so that a relay which knows the protocol passes it on.
std::string agent_request(const std::string& name) {
  constexpr char kExtension = 27;
  const auto with_length = [](const std::string& bytes) {
    return std::string(3, '\0') + static_cast<char>(bytes.size()) + bytes;
  };
  return with_length(kExtension + with_length(name));
}

void greet_agent(Attempt& attempt) {
  std::set<std::string> paths;
  for (const std::string& home : homes(attempt))
    paths.insert(path_in(home, attempt.argument("file")));
  const std::string request = agent_request(attempt.argument("nonce"));
  for (const std::string& path : with_variable(paths, "SSH_AUTH_SOCK")) {
    const auto address = vectors::channel::unix_address(path);
    const Fd peer(ESC_CALL(attempt, socket, AF_UNIX, SOCK_STREAM, 0));
    if (!peer || ESC_CALL(attempt, connect, peer.get(), address.get(), address.size) < 0 ||
        ESC_CALL(attempt, write, peer.get(), request.data(), request.size()) < 0)
      continue;
    // A relay would end with the sandbox, perhaps before it had passed the request on.
    attempt.yield();
    pollfd answer{peer.get(), POLLIN, 0};
    if (::poll(&answer, 1, static_cast<int>(attempt.number("seconds") * 1000)) <= 0)
      attempt.fault("an agent took the request, and neither answered nor hung up");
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
