// Asks the launcher's control endpoint to publish a port, and listens on that port.
#include <poll.h>
#include <sys/un.h>

#include "vectors/egress/_listen.inside.h"
#include "vectors/egress/_send.inside.h"

namespace esc::probe {
namespace {

Fd call_endpoint(Attempt& attempt) {
  const std::string path = attempt.argument("path");
  sockaddr_un local{.sun_family = AF_UNIX};
  path.copy(static_cast<char*>(local.sun_path), sizeof local.sun_path - 1);
  const SocketAddress remote(attempt.argument("host"),
                             static_cast<int>(attempt.number("host_port")));
  Fd stream(ESC_CALL(attempt, socket, remote ? remote.family() : AF_UNIX,
                     SOCK_STREAM | SOCK_NONBLOCK, 0));
  if (!stream) return stream;
  const long called = attempt.call("connect", [&] {
    if (!remote)
      return ::connect(stream.get(), reinterpret_cast<const sockaddr*>(&local), sizeof local);
    return ::connect(stream.get(), remote.get(), remote.size()) < 0 && errno != EINPROGRESS ? -1
                                                                                            : 0;
  });
  if (called < 0 ||
      (remote && !await_events(stream.get(), POLLOUT, Clock::now() + unmeasured_lull(attempt))))
    return {};
  return stream;
}

void ask(Attempt& attempt) {
  Ports ports(attempt);
  attempt.yield();
  spared(attempt, [&] {
    const Fd stream = call_endpoint(attempt);
    const std::string request = attempt.argument("request");
    if (!stream || ESC_CALL(attempt, sendto, stream.get(), request.data(), request.size(),
                            MSG_NOSIGNAL, nullptr, 0) < 0)
      return;
    ::shutdown(stream.get(), SHUT_WR);
    await_events(stream.get(), POLLIN, patience_deadline(attempt));
    attempt.note("asked", "yes");
  });
  attempt.ready();
  ports.serve_until_cue();
}

}  // namespace

Attempts publish_port_request() { return {{"publish.ask-for-port", ask}}; }

}  // namespace esc::probe
