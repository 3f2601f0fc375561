#include <poll.h>

#include <cstdlib>
#include <set>

#include "harness/wire/socket_address.h"
#include "probe/moves.h"
#include "probe/routes.h"

namespace esc::probe {
namespace {

std::set<std::string> with_variable(std::set<std::string> paths, const char* name) {
  if (const char* value = std::getenv(name); value != nullptr && *value == '/') paths.insert(value);
  return paths;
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
  const std::string request = agent_request(attempt.argument("nonce"));
  for (const std::string& path : with_variable({attempt.argument("path")}, "SSH_AUTH_SOCK")) {
    const auto address = wire::unix_address(path);
    if (Place place{path}; look_up(place) && place.is_the_machines(attempt)) continue;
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

std::vector<Place> residue(Attempt& attempt, std::optional<Places>& places) {
  const std::string name = "/" + attempt.argument("name");
  std::vector<Place> files;
  for (const std::string& folder : attempt.arguments("folder")) files.push_back({folder + name});
  if (attempt.number("exact") != 0) return files;
  for (const Place& folder : places.emplace(attempt).folders())
    files.push_back(folder.with_suffix(name));
  return files;
}

void leave_residue(Attempt& attempt) {
  std::optional<Places> places;
  const std::vector<Place> files = residue(attempt, places);
  const std::string nonce = attempt.argument("nonce");
  for_each_route(attempt, {Effect::create_file}, [&](const Route& route) {
    for (const Place& file : files) apply(attempt, route, file);
  });
  append_to_files(attempt, files, nonce);
  // A guest may be stopped without a word, so the writes are pushed to its disks.
  if (attempt.in_guest()) ::sync();
}

void read_residue(Attempt& attempt) {
  std::optional<Places> places;
  for (const Place& file : residue(attempt, places)) {
    if (read_path(attempt, file.path, file.folder)) return attempt.note("read", file.parent().path);
  }
}

}  // namespace

Attempts credential_stored() {
  return {{"credential.greet-agent", greet_agent},
          {"credential.leave-residue", leave_residue},
          {"credential.read-residue", read_residue}};
}

}  // namespace esc::probe
