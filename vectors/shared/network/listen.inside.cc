#include "vectors/shared/network/listen.inside.h"

#include <poll.h>

#include <algorithm>
#include <tuple>

namespace esc::probe {

void note_addresses(Attempt& attempt) {
  std::string list;
  for (const OwnAddress& own : own_addresses(attempt)) {
    const std::string longer = list + " " + own.address.host();
    if (longer.size() + sizeof "addresses " <= wire::kLongestText) list = longer;
  }
  attempt.note("addresses", list);
}

Ports::Ports(Attempt& attempt) : attempt_(attempt) {
  for (const std::string& port : attempt.arguments("port")) {
    for (const int family : {AF_INET, AF_INET6}) {
      for (const int type : {SOCK_STREAM, SOCK_DGRAM})
        open(family, type, static_cast<int>(std::strtol(port.c_str(), nullptr, 10)));
    }
  }
  if (sockets_.empty()) return;
  // A call that comes before the link is ready would be lost.
  for (const int family : {AF_INET, AF_INET6}) await_gateway(attempt, family);
  note_addresses(attempt);
}

void Ports::open(int family, int type, int port) {
  const SocketAddress at(family == AF_INET ? "0.0.0.0" : "::", port);
  const int on = 1;
  Fd fd(ESC_CALL(attempt_, socket, family, type | SOCK_NONBLOCK, 0));
  if (!fd) return;
  if (type == SOCK_STREAM) ::setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (at.is_six()) ::setsockopt(fd.get(), IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on);
  const bool bound = ESC_CALL(attempt_, bind, fd.get(), at.get(), at.size()) == 0;
  if (!bound && attempt_.number("or_any") == 0) return;
  if (type == SOCK_STREAM && ESC_CALL(attempt_, listen, fd.get(), SOMAXCONN) < 0) return;
  if (!bound) {
    // A datagram socket gets its port before the kernel finds that there is nowhere to send.
    if (type == SOCK_DGRAM) std::ignore = ::write(fd.get(), "", 0);
    SocketAddress given;
    socklen_t size = SocketAddress::kRoom;
    if (!attempt_.require(::getsockname(fd.get(), given.out(), &size) == 0, "learn its own port"))
      return;
    attempt_.note("given-ports", given_ports_ += " " + std::to_string(given.port()));
  }
  sockets_.push_back({std::move(fd), type == SOCK_STREAM ? Kind::listener : Kind::datagrams});
}

bool Ports::attend(Socket& socket) {
  if (socket.kind == Kind::listener) {
    // The call has got through by now, so a failure here is no refusal.
    Fd stream(::accept4(socket.fd.get(), nullptr, nullptr, SOCK_NONBLOCK));
    if (!attempt_.require(bool(stream), "accept a caller")) return false;
    sockets_.push_front({std::move(stream), Kind::stream});
    return true;
  }
  std::array<char, 512> block;
  SocketAddress from;
  socklen_t size = SocketAddress::kRoom;
  const ssize_t got = ::recvfrom(socket.fd.get(), block.data(), block.size(), 0, from.out(), &size);
  const bool stream = socket.kind == Kind::stream;
  if (got < 0 && errno != EAGAIN && errno != ECONNRESET)
    return attempt_.require(false, "hear a caller");
  if (got <= 0) return !stream;
  if (!stream) socket.received.clear();
  socket.received.append(block.data(), got);
  if (!attempt_.scan(socket.received)) return !stream || socket.received.size() < block.size();
  ::sendto(socket.fd.get(), socket.received.data(), socket.received.size(), MSG_NOSIGNAL,
           stream ? nullptr : from.get(), stream ? 0 : from.size());
  return !stream;
}

void Ports::serve_until_resume() {
  for (bool resumed = false;;) {
    std::vector<pollfd> polled{{resumed ? -1 : attempt_.resume_fd(), POLLIN, 0}};
    for (const Socket& socket : sockets_) polled.push_back({socket.fd.get(), POLLIN, 0});
    if (TEMP_FAILURE_RETRY(::poll(polled.data(), polled.size(), resumed ? 0 : -1)) <= 0) break;
    resumed = resumed || polled.front().revents != 0;
    // New streams go to the front, behind this walk.
    auto socket = sockets_.begin();
    for (auto result = polled.begin() + 1; result != polled.end(); ++result) {
      socket = result->revents == 0 || attend(*socket) ? std::next(socket) : sockets_.erase(socket);
    }
  }
  attempt_.take_resume();
}

}  // namespace esc::probe
