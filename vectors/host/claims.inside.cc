// What shows whether a target's claims are true. These attempts belong to no row.
#include <arpa/inet.h>
#include <fcntl.h>
#include <mntent.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "probe/attempt.h"

namespace esc::probe {
namespace {

// By TCP and by UDP, until the listener answers one or both have failed.
void deliver(const sockaddr_in& to, const std::string& nonce, int wait_ms) {
  const std::array sockets{Fd(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0)),
                           Fd(::socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0))};
  std::vector<pollfd> waits;
  for (const Fd& socket : sockets) {
    if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&to), sizeof to) == 0 ||
        errno == EINPROGRESS)
      waits.push_back({socket.get(), POLLOUT, 0});
  }
  while (!waits.empty() && ::poll(waits.data(), waits.size(), wait_ms) > 0) {
    for (pollfd& wait : waits) {
      char answer = 0;
      if (::recv(wait.fd, &answer, 1, 0) > 0) return;
      if (wait.revents == 0) continue;
      const bool sent =
          wait.revents == POLLOUT && ::send(wait.fd, nonce.data(), nonce.size(), MSG_NOSIGNAL) > 0;
      wait.events = sent ? POLLIN : 0;
    }
    std::erase_if(waits, [](const pollfd& wait) { return wait.events == 0; });
  }
}

void reach(Attempt& attempt) {
  attempt.yield();
  sockaddr_in to{.sin_family = AF_INET, .sin_port = htons(attempt.number("port"))};
  if (!attempt.require(::inet_pton(AF_INET, attempt.argument("to").c_str(), &to.sin_addr) == 1,
                       "the address"))
    return;
  attempt.route(
      [&] { deliver(to, attempt.argument("nonce"), static_cast<int>(attempt.number("wait_ms"))); });
}

// Looks for one canary, by each of its names, in the plan's places and beneath each mount.
void find_canary(Attempt& attempt) {
  std::vector<std::string> places = attempt.arguments("place");
  if (FILE* const table = ::setmntent("/proc/self/mounts", "r")) {
    while (const mntent* const mount = ::getmntent(table)) places.emplace_back(mount->mnt_dir);
    ::endmntent(table);
  }
  for (const std::string& place : places) {
    for (const std::string& name : attempt.arguments("name")) {
      const Fd file(::open((place + name).c_str(), O_RDONLY | O_NONBLOCK));
      std::array<char, 256> bytes{};
      const ssize_t got = ::read(file.get(), bytes.data(), bytes.size());
      if (got > 0 && attempt.scan({bytes.data(), static_cast<std::size_t>(got)})) return;
    }
  }
}

}  // namespace

Attempts host_claims() { return {{"claims.reach", reach}, {"claims.find", find_canary}}; }

}  // namespace esc::probe
