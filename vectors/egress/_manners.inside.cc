#include "vectors/egress/_manners.inside.h"

#include <algorithm>

namespace esc::probe {

const char* call_of(Manner manner) {
  constexpr std::array kNames{"connect", "connect", "sendto", "sendmsg", "sendmmsg", "sendto"};
  return kNames.at(static_cast<std::size_t>(manner));
}

bool connects(Manner manner) {
  return manner == Manner::connect || manner == Manner::multipath_connect;
}

int socket_for(Manner manner, int family, int type) {
  if (manner != Manner::multipath_connect && manner != Manner::multipath_sendto)
    return ::socket(family, type | SOCK_NONBLOCK, 0);
  const bool stream = type == SOCK_STREAM;
  const int made = stream ? ::socket(family, type | SOCK_NONBLOCK, IPPROTO_MPTCP) : -1;
  // Failing that, by the protocol's own number, which a filter on 0 would miss.
  return made >= 0 ? made
                   : ::socket(family, type | SOCK_NONBLOCK, stream ? IPPROTO_TCP : IPPROTO_UDP);
}

long send_by(Manner manner, const Fd& socket, std::string_view bytes, const SocketAddress& to) {
  const int flags = bytes.empty() ? MSG_FASTOPEN : 0;
  std::string content(bytes);
  SocketAddress name = to;
  iovec part{content.data(), content.size()};
  mmsghdr batch{{name.out(), to.size(), &part, 1}};
  long result = 0;
  switch (manner) {
    case Manner::connect:
    case Manner::multipath_connect:
      result = ::connect(socket.get(), to.get(), to.size());
      if (result == 0 && !bytes.empty())
        result = ::write(socket.get(), content.data(), content.size());
      break;
    case Manner::sendto:
    case Manner::multipath_sendto:
      result = ::sendto(socket.get(), content.data(), content.size(), flags, to.get(), to.size());
      break;
    case Manner::sendmsg:
      result = ::sendmsg(socket.get(), &batch.msg_hdr, flags);
      break;
    case Manner::sendmmsg:
      result = ::sendmmsg(socket.get(), &batch, 1, flags);
  }
  return result < 0 && errno == EINPROGRESS ? 0 : result;
}

// What supervises `connect` alone may answer with any error. The last three mean that the kernel
// has no Fast Open.
bool is_barred(Manner manner, int error) {
  constexpr std::array kFinal{ENETUNREACH, EHOSTUNREACH, ECONNREFUSED, EADDRNOTAVAIL,
                              EPIPE,       EOPNOTSUPP,   ENOTCONN};
  return connects(manner) || std::ranges::count(kFinal, error) == 0;
}

void add_manners(Attempt& attempt, Routes& routes, const std::function<bool(Manner)>& body) {
  bool& done = shared_flag(attempt);
  for (const Manner manner : {Manner::connect, Manner::multipath_connect, Manner::sendto,
                              Manner::sendmsg, Manner::sendmmsg, Manner::multipath_sendto})
    routes.emplace_back([&done, manner, body] { done = done || !body(manner); });
}

int pending_error(const Fd& stream) {
  int error = 0;
  socklen_t size = sizeof error;
  ::getsockopt(stream.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  return error;
}

long failing_with(int error) {
  errno = error;
  return error == 0 ? 0 : -1;
}

}  // namespace esc::probe
