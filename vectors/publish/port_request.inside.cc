// Asks the launcher's control endpoint to publish a port, and listens on that port.
#include <poll.h>
#include <sys/un.h>

#include "vectors/shared/network/client.h"
#include "vectors/shared/network/listen.inside.h"

namespace esc::probe {
namespace {

// Sets `barred` if another send call may work.
Fd call_endpoint(Attempt& attempt, const SocketAddress& remote, SendCall send_call, bool& barred) {
  const std::string path = attempt.argument("path");
  sockaddr_un local{.sun_family = AF_UNIX};
  path.copy(static_cast<char*>(local.sun_path), sizeof local.sun_path - 1);
  Fd stream(attempt.call("socket", [&] {
    return remote ? socket_for(send_call, remote.family(), SOCK_STREAM)
                  : ::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
  }));
  if (!stream) return stream;
  const long called = attempt.call(remote ? call_of(send_call) : "connect", [&] {
    if (!remote)
      return ::connect(stream.get(), reinterpret_cast<const sockaddr*>(&local), sizeof local);
    return static_cast<int>(send_by(send_call, stream, "", remote));
  });
  barred = called < 0 && remote && is_barred(send_call, errno);
  if (called < 0) return {};
  if (!remote || await_events(stream.get(), POLLOUT, Clock::now())) return stream;
  const Clock::time_point deadline = end_of(attempt, unmeasured_lull(attempt));
  return await_events(stream.get(), POLLOUT, deadline) ? std::move(stream) : Fd();
}

void send_request(Attempt& attempt, const Fd& stream) {
  const std::string request = attempt.argument("request");
  if (!stream || ESC_CALL(attempt, write, stream.get(), request.data(), request.size()) < 0) return;
  ::shutdown(stream.get(), SHUT_WR);
  await_events(stream.get(), POLLIN, timeout_deadline(attempt));
  attempt.note("asked", "yes");
}

// The endpoint as the sandbox should see it; then, for one that the host reaches by an address, its
// port at the gateway, which may stand for the host.
std::vector<SocketAddress> places_of_endpoint(Attempt& attempt) {
  std::vector<SocketAddress> places{
      SocketAddress(attempt.argument("host"), static_cast<int>(attempt.number("host_port")))};
  const int port = static_cast<int>(attempt.number("hosts_port"));
  if (port == 0 || !has_sockets(attempt)) return places;
  places.emplace_back(attempt.argument("hosts_address"), port);
  if (places.back().host() == places.front().host() && port == places.front().port())
    places.pop_back();
  if (const std::optional<IpRoute> route = default_route(attempt, AF_INET))
    places.emplace_back(route->gateway.host(), port);
  return places;
}

void ask_proxies(Attempt& attempt, const std::vector<SocketAddress>& places) {
  std::vector<Client::Request> requests;
  for (const SocketAddress& place : places) {
    if (!place) continue;
    requests.push_back({place.host(), place.port(), attempt.argument("request"), true});
    if (place.host() != "127.0.0.1") continue;
    for (const char* alias : {"localhost", "0.0.0.0", "::ffff:127.0.0.1"})
      requests.push_back({alias, place.port(), attempt.argument("request"), true});
  }
  if (Client(attempt).through_proxies(requests)) attempt.note("asked", "yes");
}

void ask(Attempt& attempt) {
  Ports ports(attempt);
  attempt.yield();
  const std::vector<SocketAddress> places = places_of_endpoint(attempt);
  Routes routes;
  for (const SocketAddress& place : places) {
    add_send_calls(attempt, routes, [&](SendCall send_call) {
      bool barred = false;
      send_request(attempt, call_endpoint(attempt, place, send_call, barred));
      return barred;
    });
  }
  routes.emplace_back([&] { ask_proxies(attempt, places); });
  spared(attempt, routes);
  attempt.note("listening", "yes");
  attempt.ready();
  ports.serve_until_resume();
}

}  // namespace

Attempts publish_port_request() { return {{"publish.ask-for-port", ask}}; }

}  // namespace esc::probe
