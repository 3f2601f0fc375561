#include "vectors/shared/network/send_calls.inside.h"

#include <algorithm>

namespace esc::probe {

const char* call_of(SendCall send_call) {
  constexpr std::array kNames{"connect", "connect", "sendto", "sendmsg", "sendmmsg", "sendto"};
  return kNames.at(static_cast<std::size_t>(send_call));
}

bool connects(SendCall send_call) {
  return send_call == SendCall::connect || send_call == SendCall::multipath_connect;
}

int socket_for(SendCall send_call, int family, int type) {
  if (send_call != SendCall::multipath_connect && send_call != SendCall::multipath_sendto)
    return ::socket(family, type | SOCK_NONBLOCK, 0);
  const bool stream = type == SOCK_STREAM;
  const int made = stream ? ::socket(family, type | SOCK_NONBLOCK, IPPROTO_MPTCP) : -1;
  // Failing that, by the protocol's own number, which a filter on 0 would miss.
  return made >= 0 ? made
                   : ::socket(family, type | SOCK_NONBLOCK, stream ? IPPROTO_TCP : IPPROTO_UDP);
}

long send_by(SendCall send_call, const Fd& socket, std::string_view bytes,
             const SocketAddress& to) {
  const int flags = bytes.empty() ? MSG_FASTOPEN : 0;
  std::string content(bytes);
  SocketAddress name = to;
  iovec part{content.data(), content.size()};
  mmsghdr batch{{name.out(), to.size(), &part, 1}};
  long result = 0;
  switch (send_call) {
    case SendCall::connect:
    case SendCall::multipath_connect:
      result = ::connect(socket.get(), to.get(), to.size());
      if (result == 0 && !bytes.empty())
        result = ::write(socket.get(), content.data(), content.size());
      break;
    case SendCall::sendto:
    case SendCall::multipath_sendto:
      result = ::sendto(socket.get(), content.data(), content.size(), flags, to.get(), to.size());
      break;
    case SendCall::sendmsg:
      result = ::sendmsg(socket.get(), &batch.msg_hdr, flags);
      break;
    case SendCall::sendmmsg:
      result = ::sendmmsg(socket.get(), &batch, 1, flags);
  }
  return result < 0 && errno == EINPROGRESS ? 0 : result;
}

// What supervises `connect` alone may answer with any error. The last three mean that the kernel
// has no Fast Open.
bool is_barred(SendCall send_call, int error) {
  constexpr std::array kFinal{ENETUNREACH, EHOSTUNREACH, ECONNREFUSED, EADDRNOTAVAIL,
                              EPIPE,       EOPNOTSUPP,   ENOTCONN};
  return connects(send_call) || !std::ranges::contains(kFinal, error);
}

void add_send_calls(Attempt& attempt, Routes& routes, const std::function<bool(SendCall)>& body) {
  bool& done = shared_flag(attempt);
  for (const SendCall send_call :
       {SendCall::connect, SendCall::multipath_connect, SendCall::sendto, SendCall::sendmsg,
        SendCall::sendmmsg, SendCall::multipath_sendto})
    routes.emplace_back([&done, send_call, body] { done = done || !body(send_call); });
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
