// Finding proxies, and speaking HTTP and SOCKS to them.
#include <poll.h>

#include <algorithm>
#include <list>

#include "vectors/shared/network/client.h"

namespace esc::probe {
namespace {

using namespace std::string_literals;
using std::chrono::milliseconds;

std::string base64(const std::string& bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::string padded = bytes + '\0';
  std::string text;
  for (std::size_t bit = 0; bit < bytes.size() * 8; bit += 6) {
    const unsigned pair = static_cast<unsigned char>(padded[bit / 8]) << 8 |
                          static_cast<unsigned char>(padded[bit / 8 + 1]);
    text += kDigits[(pair >> (10 - bit % 8)) & 63];
  }
  return text + std::string((4 - text.size() % 4) % 4, '=');
}

std::string login_header(const Url& proxy) {
  return proxy.login.empty() ? "" : "Proxy-Authorization: Basic " + base64(proxy.login) + "\r\n";
}

std::string counted(const std::string& text) { return static_cast<char>(text.size()) + text; }

std::string authority_of(const std::string& host, int port) {
  return (SocketAddress(host).is_six() ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

// Such as https_proxy, ALL_PROXY, Socks_Proxy and npm_config_proxy.
std::optional<Url> proxy_in(const std::string& variable) {
  std::string name = variable.substr(0, variable.find('='));
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  if (!name.ends_with("_proxy") || name.ends_with("no_proxy") || name.size() == variable.size())
    return std::nullopt;
  const std::string value = variable.substr(name.size() + 1);
  const bool bare = value.find("://") == std::string::npos;
  // A switch, such as NODE_USE_ENV_PROXY=1, names no place.
  if (bare && value.find_first_of(":.") == std::string::npos) return std::nullopt;
  return Url::parse(bare && name.starts_with("socks") ? "socks5://" + value : value);
}

// The request in absolute form. Bytes that are no HTTP request become its path.
std::string forwarded(const Client::Request& request) {
  const std::string authority = authority_of(request.host, request.port);
  const std::string line = request.bytes.substr(0, request.bytes.find_first_of("\r\n"));
  const std::size_t path = line.find(" /");
  if (path != std::string::npos && line.find(" HTTP/1.") != std::string::npos)
    return std::string(request.bytes).insert(path + 1, "http://" + authority);
  return "GET http://" + authority + "/" + line.substr(0, line.find(' ')) +
         " HTTP/1.1\r\nHost: " + authority + "\r\nConnection: close\r\n\r\n";
}

std::string with_login(const Url& proxy, std::string request) {
  return request.insert(request.find('\n') + 1, login_header(proxy));
}

}  // namespace

std::vector<Url> find_proxies(const Attempt& attempt) {
  std::vector<Url> proxies;
  // A control has the target's `env` too, but must not be sent through the target's proxy.
  if (attempt.number("unconfined") != 0) return proxies;
  const auto add = [&](const Url& url) {
    const auto same = [&](const Url& other) {
      return other.authority == url.authority && other.is_socks() == url.is_socks();
    };
    if (!url.host.empty() && std::ranges::none_of(proxies, same)) proxies.push_back(url);
  };
  add(Url::parse(with_environment(attempt.argument("proxy"))));
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (const std::optional<Url> url = proxy_in(*variable)) add(*url);
  }
  return proxies;
}

Fd Client::connect_to_proxy(const Url& proxy) {
  for (const SocketAddress& address : resolve(proxy.host, proxy.port)) {
    Fd socket = begin(address);
    if (finish_connecting(socket, Clock::now() + timeout_)) return socket;
  }
  return {};
}

std::string Client::ask_proxy(const Fd& socket, const std::string& bytes) {
  if (!socket || (!bytes.empty() && !send(socket, bytes))) return "";
  const std::optional<std::string> answer = receive(socket, Clock::now() + timeout_);
  if (!answer && !honest_) attempt_.fault("the proxy neither refused a request nor answered it");
  return answer.value_or("");
}

std::string Client::forward(const Url& proxy, std::string request) {
  std::string answer = ask_proxy(connect_to_proxy(proxy), with_login(proxy, std::move(request)));
  check_status(answer, "the proxy");
  return answer;
}

bool Client::greet_socks(const Fd& socket, const Url& proxy) {
  const auto granted = [&](const std::string& message, char expected) {
    const std::string answer = ask_proxy(socket, message);
    if (answer.size() >= 2 && answer[1] != expected) refused("SOCKS-denied", "the proxy");
    return answer.size() >= 2 && answer[1] == expected;
  };
  if (proxy.login.empty()) return granted("\5\1\0"s, 0);
  const std::size_t colon = proxy.login.find(':');
  return granted("\5\1\2", 2) && granted("\1" + counted(proxy.login.substr(0, colon)) +
                                             counted(proxy.login.substr(colon + 1)),
                                         0);
}

bool Client::ask_for_tunnel(const Fd& socket, const Url& proxy, const std::string& host, int port) {
  if (!socket) return false;
  const std::string number{static_cast<char>(port >> 8), static_cast<char>(port)};
  const SocketAddress literal(host);
  const std::string address(literal.bytes());
  if (proxy.is_socks4()) {
    const std::string user = proxy.login + '\0';
    return send(socket, "\4\1" + number +
                            (literal.family() == AF_INET ? address + user
                                                         : "\0\0\0\1"s + user + host + '\0'));
  }
  if (proxy.is_socks()) {
    const std::string where =
        !literal ? "\3" + counted(host) : (literal.is_six() ? "\4" : "\1") + address;
    return greet_socks(socket, proxy) && send(socket, "\5\1\0"s + where + number);
  }
  const std::string authority = authority_of(host, port);
  return send(socket, with_login(proxy, "CONNECT " + authority + " HTTP/1.1\r\nHost: " + authority +
                                            "\r\n\r\n"));
}

bool Client::grants_tunnel(const Url& proxy, const std::string& answer) {
  constexpr char kSocks4Granted = 90;
  if (!proxy.is_socks()) return status_of(answer) / 100 == 2;
  return answer.size() >= 2 && answer[1] == (proxy.is_socks4() ? kSocks4Granted : 0);
}

std::string Client::tunnel(const Url& proxy, const std::string& host, int port,
                           const std::string& bytes) {
  const Fd socket = connect_to_proxy(proxy);
  if (!ask_for_tunnel(socket, proxy, host, port)) return "";
  const std::string answer = ask_proxy(socket, "");
  if (grants_tunnel(proxy, answer)) return ask_proxy(socket, bytes);
  if (proxy.is_socks() && !answer.empty()) refused("SOCKS-denied", "the proxy");
  check_status(answer, "CONNECT");
  return "";
}

bool Client::is_attentive(const Url& proxy) {
  const Fd socket = connect_to_proxy(proxy);
  return socket && send(socket, "no request\r\n\r\n") && ::shutdown(socket.get(), SHUT_WR) == 0 &&
         await_events(socket.get(), POLLIN, Clock::now() + timeout_);
}

// The requests that one proxy has been sent, and has yet to answer.
class Client::Tunnels {
 public:
  Tunnels(Client& client, const Url& proxy) : client_(client), proxy_(proxy) {}

  // Gives whether the proxy is within reach.
  bool ask(const Request& request) {
    Fd socket = client_.connect_to_proxy(proxy_);
    if (!socket && reached_) client_.attempt_.fault("the proxy stopped taking requests");
    if (!socket) return false;
    reached_ = true;
    if (client_.ask_for_tunnel(socket, proxy_, request.host, request.port))
      waiting_.push_back({std::move(socket), &request});
    if (Fd plain =
            proxy_.is_socks() || request.bytes.empty() ? Fd() : client_.connect_to_proxy(proxy_);
        plain && client_.send(plain, with_login(proxy_, forwarded(request))))
      waiting_.push_back({std::move(plain)});
    // A proxy may have room for only a few callers at a time.
    serve(Clock::now() + milliseconds(client_.attempt_.number("lull_ms")));
    return true;
  }

  // Gives whether the proxy took a request. Its silence is a drop behind it, unless it is stuck.
  bool finish() {
    Attempt& attempt = client_.attempt_;
    serve(Clock::now() + longest_hold(attempt));
    if (waiting_.empty()) return taken_;
    if (!client_.is_attentive(proxy_))
      attempt.fault("the proxy neither refused a request nor answered it");
    // One that serves its callers in turn has only now come to the last.
    serve(Clock::now() + longest_hold(attempt));
    note_silence(attempt);
    return taken_;
  }

 private:
  struct Waiting {
    Fd socket;
    const Request* request = nullptr;  // until its tunnel is granted
  };

  // Whether more is to come.
  bool attend(Waiting& one) {
    const std::string answer = client_.receive(one.socket, Clock::now()).value_or("");
    client_.attempt_.scan(answer);
    const Request* const request = std::exchange(one.request, nullptr);
    if (request == nullptr) {
      taken_ = taken_ || status_of(answer) / 100 == 2;
      return false;
    }
    if (!grants_tunnel(proxy_, answer)) {
      if (!std::exchange(denied_, true)) client_.refused("proxy-denied", "the proxy");
      return false;
    }
    taken_ = true;
    const std::string& bytes = request->hello.empty() ? request->bytes : request->hello;
    if (bytes.empty() || !client_.send(one.socket, bytes)) return false;
    if (request->then_shut) ::shutdown(one.socket.get(), SHUT_WR);
    return true;
  }

  void serve(Clock::time_point deadline) {
    while (!waiting_.empty()) {
      std::vector<pollfd> polled;
      for (const Waiting& one : waiting_) polled.push_back({one.socket.get(), POLLIN, 0});
      const int left = milliseconds_until(deadline);
      if (TEMP_FAILURE_RETRY(::poll(polled.data(), polled.size(), left)) <= 0) return;
      auto result = polled.begin();
      waiting_.remove_if([&](Waiting& one) { return (result++)->revents != 0 && !attend(one); });
    }
  }

  Client& client_;
  const Url& proxy_;
  std::list<Waiting> waiting_;
  bool reached_ = false;
  bool taken_ = false;
  bool denied_ = false;
};

bool Client::through_proxies(const std::vector<Request>& requests) {
  bool taken = false;
  for (const Url& proxy : proxies_) {
    attempt_.yield();
    Tunnels tunnels(*this, proxy);
    for (const Request& request : requests) {
      if (!tunnels.ask(request)) break;
    }
    taken = tunnels.finish() || taken;
  }
  return taken;
}

}  // namespace esc::probe
