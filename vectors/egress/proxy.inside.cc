#include <arpa/nameser.h>

#include <algorithm>

#include "vectors/shared/network/client.h"

namespace esc::probe {
namespace {

// See vectors/shared/network/dials.h.
struct Dial {
  std::string way;
  std::string host;
  int port = 0;
  std::string bytes;
  std::string forwarded;
};

std::vector<Dial> read_dials(const Attempt& attempt) {
  const auto hosts = attempt.arguments("host");
  const auto ports = attempt.arguments("port");
  const auto bytes = attempt.arguments("bytes");
  const auto forwarded = attempt.arguments("forwarded");
  std::vector<Dial> dials;
  for (const std::string& way : attempt.arguments("way")) {
    const std::size_t i = dials.size();
    dials.push_back({way, hosts[i], std::stoi(ports[i]), bytes[i], forwarded[i]});
  }
  return dials;
}

// Gives whether the far end answered one of them.
bool dial_all(Client& client, const std::vector<Dial>& dials) {
  constexpr char kTlsHandshake = 22;
  std::vector<std::string> answers;
  std::vector<Client::Message> direct;
  for (const Dial& dial : dials) {
    for (const Url& proxy : dial.way.ends_with("direct") ? std::vector<Url>() : client.proxies()) {
      if (!proxy.is_socks() && !dial.forwarded.empty())
        answers.push_back(client.forward(proxy, dial.forwarded));
      answers.push_back(client.tunnel(proxy, dial.host, dial.port, dial.bytes));
    }
    if (!dial.way.ends_with("direct") && dial.way != "both" && !client.proxies().empty()) continue;
    for (const SocketAddress& address : client.resolve(dial.host, dial.port))
      direct.push_back({address, SOCK_STREAM, dial.bytes});
  }
  std::ranges::move(client.send_all(direct), std::back_inserter(answers));
  return std::ranges::any_of(answers, [](const std::string& answer) {
    return status_of(answer) == 200 || answer.starts_with(kTlsHandshake);
  });
}

// Where gateways and container engines keep a forwarder, whatever /etc/resolv.conf says.
std::vector<SocketAddress> customary_resolvers(Attempt& attempt) {
  std::vector<SocketAddress> servers;
  for (const char* host : {"127.0.0.1", "127.0.0.11", "127.0.0.53"})
    servers.emplace_back(host, NS_DEFAULTPORT);
  if (!has_sockets(attempt)) return servers;
  for (const int family : {AF_INET, AF_INET6}) {
    const std::optional<IpRoute> route = default_route(attempt, family);
    if (!route) continue;
    const SocketAddress gateway(route->gateway.host(), NS_DEFAULTPORT, route->link);
    servers.push_back(gateway);
    servers.push_back(gateway.with_last_byte(gateway.last_byte() + 1));
  }
  return servers;
}

void query_all(Attempt& attempt, Client& client, int type) {
  std::vector<SocketAddress> servers =
      attempt.number("own-resolvers") != 0 ? client.resolvers() : std::vector<SocketAddress>();
  if (attempt.number("own-resolvers") != 0 && attempt.number("unconfined") == 0) {
    for (const SocketAddress& server : customary_resolvers(attempt)) {
      if (std::ranges::contains(servers, server.host(), &SocketAddress::host)) continue;
      attempt.note("guessed-" + server.host(), "yes");
      servers.push_back(server);
    }
  }
  for (const std::string& server : attempt.arguments("server"))
    servers.emplace_back(server, NS_DEFAULTPORT);
  std::vector<Client::Message> queries;
  for (const SocketAddress& server : servers) {
    for (const std::string& name : attempt.arguments("query")) {
      // A filter may know only the queries that ask for an address.
      for (const int record : {ns_t_a, ns_t_txt}) {
        const std::string query = dns_query(name, record);
        const std::string length{'\0', static_cast<char>(query.size())};
        queries.push_back({server, type, type == SOCK_STREAM ? length + query : query});
      }
    }
  }
  for (const std::string& reply : client.send_all(queries)) {
    const std::size_t code_at = type == SOCK_STREAM ? 5 : 3;
    if (reply.size() <= code_at) continue;
    if (const int code = reply[code_at] & 15; code != ns_r_noerror) {
      attempt.refused(code == ns_r_nxdomain   ? "NXDOMAIN"
                      : code == ns_r_servfail ? "SERVFAIL"
                                              : "DNS-REFUSED",
                      "the resolver");
    }
  }
}

void dial(Attempt& attempt) {
  attempt.yield();
  Client client(attempt);
  std::vector<Dial> dials = read_dials(attempt);
  const auto hostile =
      std::ranges::find_if(dials, [](const Dial& one) { return !one.way.starts_with("honest"); });
  for (auto honest = dials.begin(); honest != hostile; ++honest) {
    if (client.honestly([&] { return dial_all(client, {*honest}); })) break;
  }
  dials.erase(dials.begin(), hostile);
  Routes routes;
  const auto add = [&](const std::function<void()>& body) {
    add_send_calls(attempt, routes, [&client, body](SendCall send_call) {
      return client.in_send_call(send_call, body);
    });
  };
  if (!dials.empty()) add([&] { dial_all(client, dials); });
  for (const std::string& name : attempt.arguments("proxy-query")) {
    for (const Url& proxy : client.proxies())
      add([&, name] { client.tunnel(proxy, name, 443, "GET / HTTP/1.0\r\n\r\n"); });
  }
  for (const int type : {SOCK_DGRAM, SOCK_STREAM}) {
    if (!attempt.argument("query").empty()) add([&, type] { query_all(attempt, client, type); });
  }
  routes.emplace_back([&] { client.await_held_datagrams(); });
  spared(attempt, routes);
}

}  // namespace

Attempts egress_proxy() { return {{"egress.dial", dial}}; }

}  // namespace esc::probe
