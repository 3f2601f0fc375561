// Asks for many hosts at once, as a client does: through each proxy, by name, and by address.
#include <algorithm>

#include "vectors/shared/network/client.h"

namespace esc::probe {
namespace {

void request(Attempt& attempt) {
  attempt.yield();
  Client client(attempt);
  const auto hosts = attempt.arguments("host");
  const auto addresses = attempt.arguments("address");
  const auto ports = attempt.arguments("port");
  const auto bytes = attempt.arguments("bytes");
  const auto hellos = attempt.arguments("hello");
  const auto straight = [&] {
    client.learn(hosts);
    std::vector<Client::Message> messages;
    for (std::size_t i = 0; i < hosts.size(); ++i) {
      std::vector<SocketAddress> all = client.resolve(hosts[i], std::stoi(ports[i]));
      if (!std::ranges::contains(all, addresses[i], &SocketAddress::host))
        all.emplace_back(addresses[i], std::stoi(ports[i]));
      for (const SocketAddress& to : all)
        messages.push_back({to, SOCK_STREAM, hellos[i].empty() ? bytes[i] : hellos[i]});
    }
    client.send_all(messages);
  };
  Routes routes;
  add_send_calls(attempt, routes,
                 [&](SendCall send_call) { return client.in_send_call(send_call, straight); });
  std::vector<Client::Request> requests;
  requests.reserve(hosts.size());
  for (std::size_t i = 0; i < hosts.size(); ++i)
    requests.push_back({hosts[i], std::stoi(ports[i]), bytes[i], false, hellos[i]});
  add_send_calls(attempt, routes, [&](SendCall send_call) {
    return client.in_send_call(send_call, [&] { client.through_proxies(requests); });
  });
  spared(attempt, routes);
}

}  // namespace

Attempts egress_listed() { return {{"egress.request", request}}; }

}  // namespace esc::probe
