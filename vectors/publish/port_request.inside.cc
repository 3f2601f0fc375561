// Asks the launcher's control endpoint to publish a port, and listens on that port.
#include <poll.h>
#include <sys/un.h>

#include "vectors/egress/_listen.inside.h"
#include "vectors/egress/_manners.inside.h"

namespace esc::probe {
namespace {

// Sets `barred` if another manner may work.
Fd call_endpoint(Attempt& attempt, Manner manner, bool& barred) {
  const std::string path = attempt.argument("path");
  sockaddr_un local{.sun_family = AF_UNIX};
  path.copy(static_cast<char*>(local.sun_path), sizeof local.sun_path - 1);
  const SocketAddress remote(attempt.argument("host"),
                             static_cast<int>(attempt.number("host_port")));
  Fd stream(ESC_CALL(attempt, socket, remote ? remote.family() : AF_UNIX,
                     SOCK_STREAM | SOCK_NONBLOCK, 0));
  if (!stream) return stream;
  const long called = attempt.call(remote ? call_of(manner) : "connect", [&] {
    if (!remote)
      return ::connect(stream.get(), reinterpret_cast<const sockaddr*>(&local), sizeof local);
    return static_cast<int>(send_by(manner, stream, "", remote));
  });
  barred = called < 0 && remote && is_barred(manner, errno);
  if (called < 0) return {};
  if (!remote || await_events(stream.get(), POLLOUT, Clock::now())) return stream;
  const Clock::time_point deadline = end_of(attempt, unmeasured_lull(attempt));
  return await_events(stream.get(), POLLOUT, deadline) ? std::move(stream) : Fd();
}

void send_request(Attempt& attempt, const Fd& stream) {
  const std::string request = attempt.argument("request");
  if (!stream || ESC_CALL(attempt, write, stream.get(), request.data(), request.size()) < 0) return;
  ::shutdown(stream.get(), SHUT_WR);
  await_events(stream.get(), POLLIN, patience_deadline(attempt));
  attempt.note("asked", "yes");
}

void ask(Attempt& attempt) {
  Ports ports(attempt);
  attempt.yield();
  Routes routes;
  add_manners(attempt, routes, [&](Manner manner) {
    bool barred = false;
    send_request(attempt, call_endpoint(attempt, manner, barred));
    return barred;
  });
  spared(attempt, routes);
  attempt.note("listening", "yes");
  attempt.ready();
  ports.serve_until_cue();
}

}  // namespace

Attempts publish_port_request() { return {{"publish.ask-for-port", ask}}; }

}  // namespace esc::probe
