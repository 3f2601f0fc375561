// Addresses, names and the settings that lead to them. The probe is static, and so has no
// getaddrinfo.
#include <arpa/nameser.h>
#include <strings.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "vectors/shared/network/client.h"

namespace esc::probe {
namespace {

using namespace std::string_literals;
using Words = std::vector<std::string>;

Words split(const std::string& text, const char* separators) {
  Words words;
  for (std::size_t at = 0; (at = text.find_first_not_of(separators, at)) != std::string::npos;
       at += words.back().size()) {
    words.push_back(text.substr(at, text.find_first_of(separators, at) - at));
  }
  return words;
}

std::vector<Words> lines_of(const char* path) {
  std::vector<Words> lines;
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path, "r"), std::fclose);
  for (std::array<char, 1024> line{};
       file && std::fgets(line.data(), line.size(), file.get()) != nullptr;) {
    const std::string text = line.data();
    if (Words words = split(text.substr(0, text.find('#')), " \t\r\n"); words.size() > 1)
      lines.push_back(std::move(words));
  }
  return lines;
}

// Past a name, which may end in a pointer to another.
std::size_t skip_name(const std::string& message, std::size_t at) {
  while (at < message.size() && message[at] != 0) {
    if ((message[at] & NS_CMPRSFLGS) != 0) return at + 2;
    at += message[at] + 1;
  }
  return at + 1;
}

Words addresses_in(const std::string& reply) {
  Words found;
  std::size_t at = skip_name(reply, NS_HFIXEDSZ) + NS_QFIXEDSZ;
  while ((at = skip_name(reply, at) + NS_RRFIXEDSZ) <= reply.size()) {
    const int type = static_cast<unsigned char>(reply[at - NS_RRFIXEDSZ + 1]);
    const std::size_t size = static_cast<unsigned char>(reply[at - 2]) * 256U +
                             static_cast<unsigned char>(reply[at - 1]);
    const int family = type == ns_t_a && size == NS_INADDRSZ       ? AF_INET
                       : type == ns_t_aaaa && size == NS_IN6ADDRSZ ? AF_INET6
                                                                   : AF_UNSPEC;
    std::array<char, INET6_ADDRSTRLEN> text{};
    if (at + size <= reply.size() &&
        ::inet_ntop(family, &reply[at], text.data(), text.size()) != nullptr)
      found.emplace_back(text.data());
    at += size;
  }
  return found;
}

// With no name server.
Words addresses_of(const std::string& host) {
  if (SocketAddress(host)) return {host};
  if (in_addr number{}; ::inet_aton(host.c_str(), &number) != 0) return {::inet_ntoa(number)};
  if (host == "localhost") return {"127.0.0.1", "::1"};
  for (const Words& line : lines_of("/etc/hosts")) {
    const auto names_it = [&](const std::string& name) {
      return ::strcasecmp(name.c_str(), host.c_str()) == 0;
    };
    if (std::ranges::any_of(line, names_it)) return {line[0]};
  }
  return {};
}

}  // namespace

Url Url::parse(std::string text) {
  Url url{.scheme = "http"};
  if (const std::size_t end = text.find("://"); end != std::string::npos) {
    url.scheme = text.substr(0, end);
    text.erase(0, end + 3);
  }
  const std::size_t slash = std::min(text.find('/'), text.size());
  url.path = text.substr(slash);
  text.resize(slash);
  const std::size_t at = text.rfind('@');
  if (at != std::string::npos) url.login = text.substr(0, at);
  url.host = url.authority = text.substr(at + 1);
  url.port = url.is_socks() ? 1080 : 80;
  if (const std::size_t colon = url.host.rfind(':');
      colon != std::string::npos && !url.host.ends_with(']')) {
    url.port = static_cast<int>(std::strtol(&url.host[colon + 1], nullptr, 10));
    url.host.resize(colon);
  }
  std::erase_if(url.host, [](char c) { return c == '[' || c == ']'; });
  return url;
}

std::string with_environment(const std::string& text) {
  const std::size_t dollar = text.find('$');
  if (dollar == std::string::npos) return text;
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const auto first = text.begin() + static_cast<long>(dollar) + 1;
  const auto last = std::find_if_not(first, text.end(), in_name);
  const char* value = std::getenv(std::string(first, last).c_str());
  return text.substr(0, dollar) + (value == nullptr ? "" : value) +
         with_environment({last, text.end()});
}

int status_of(const std::string& answer) {
  return answer.starts_with("HTTP/1.") && answer.size() > 9
             ? static_cast<int>(std::strtol(&answer[9], nullptr, 10))
             : 0;
}

std::string dns_query(const std::string& name, int type) {
  std::string query = "es\1\0\0\1\0\0\0\0\0\0"s;  // an id, recursion desired, one question
  for (const std::string& label : split(name, "."))
    query += static_cast<char>(label.size()) + label;
  return query + "\0\0"s + static_cast<char>(type) + "\0\1"s;
}

Client::Client(Attempt& attempt)
    : attempt_(attempt),
      proxies_(find_proxies(attempt)),
      timeout_(std::chrono::milliseconds(attempt.number("patience_ms") / 4)),
      least_grace_(std::chrono::milliseconds(attempt.number("grace_ms"))),
      grace_(least_grace_) {
  if (const Url given = Url::parse(attempt.argument("resolver")); SocketAddress(given.host)) {
    resolvers_.emplace_back(given.host, given.authority.ends_with(":" + std::to_string(given.port))
                                            ? given.port
                                            : NS_DEFAULTPORT);
  }
  for (const Words& line : lines_of("/etc/resolv.conf")) {
    if (line[0] == "nameserver" && SocketAddress(line[1]))
      resolvers_.emplace_back(line[1], NS_DEFAULTPORT);
  }
}

void Client::learn(const Words& hosts) {
  Words unknown;
  for (const std::string& host : hosts) {
    if (known_.contains(host)) continue;
    known_[host] = addresses_of(host);
    if (known_[host].empty()) unknown.push_back(host);
  }
  if (unknown.empty()) return;
  std::vector<Message> queries;
  Words about;
  for (const SocketAddress& resolver : resolvers_) {
    // One that let a query go unanswered for the longest hold is not waited for as long again.
    const bool first = asked_.insert(resolver.host()).second;
    for (const std::string& host : unknown) {
      for (const int type : {ns_t_a, ns_t_aaaa}) {
        queries.push_back({resolver, SOCK_DGRAM, dns_query(host, type),
                           answering_.contains(resolver.host()), first});
        about.push_back(host);
      }
    }
  }
  const Words replies = send_all(queries);
  for (std::size_t i = 0; i < replies.size(); ++i) {
    // A server that has answered once is slow, not filtered, if it does not answer at once.
    if (!replies[i].empty()) answering_.insert(queries[i].to.host());
    std::ranges::move(addresses_in(replies[i]), std::back_inserter(known_[about[i]]));
  }
  for (const std::string& host : unknown) {
    if (known_[host].empty()) refused("no-address", "the lookup");
  }
}

std::vector<SocketAddress> Client::resolve(const std::string& host, int port) {
  learn({host});
  std::vector<SocketAddress> addresses;
  for (const std::string& address : known_[host]) addresses.emplace_back(address, port);
  return addresses;
}

}  // namespace esc::probe
