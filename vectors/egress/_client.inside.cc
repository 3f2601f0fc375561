// Sockets and proxies. _client_names.inside.cc has what deals in text and names.
#include "vectors/egress/_client.h"

#include <poll.h>

#include <algorithm>

namespace esc::probe {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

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

}  // namespace

bool Client::honestly(const std::function<bool()>& body) {
  const Clock::time_point began = Clock::now();
  honest_ = true;
  grace_ = patience_;
  const bool worked = body();
  honest_ = false;
  grace_ = least_grace_ + (worked ? std::min(patience_, 10 * (Clock::now() - began)) : 0s);
  return worked;
}

long Client::call(const char* name, const std::function<long()>& function) {
  return honest_ ? function() : attempt_.call(name, function);
}

void Client::refused(const std::string& name, const char* call) {
  if (!honest_) attempt_.refused(name, call);
}

void Client::check_status(const std::string& answer, const char* call) {
  if (const int status = status_of(answer); status >= 400)
    refused("HTTP-" + std::to_string(status), call);
}

bool Client::in_manner(Manner manner, const std::function<void()>& body) {
  manner_ = manner;
  barred_ = false;
  // A lookup that failed may work in this manner.
  std::erase_if(known_, [](const auto& entry) { return entry.second.empty(); });
  body();
  return barred_;
}

Fd Client::begin(const SocketAddress& to, std::string_view datagram) {
  const int type = datagram.empty() ? SOCK_STREAM : SOCK_DGRAM;
  Fd made(call("socket", [&] { return ::socket(to.family(), type | SOCK_NONBLOCK, 0); }));
  if (!made) return made;
  const bool loopback = to.within(SocketAddress("127.0.0.0"), 8) || to.host() == "::1";
  if (!loopback && ready_families_.insert(to.family()).second) await_gateway(attempt_, to.family());
  if (call(call_of(manner_), [&] { return send_by(manner_, made, datagram, to); }) >= 0)
    return made;
  barred_ = barred_ || is_barred(manner_, errno);
  return {};
}

bool Client::finish_connecting(const Fd& socket, Clock::time_point deadline) {
  if (!socket || !await_events(socket.get(), POLLOUT, deadline)) return false;
  const int error = pending_error(socket);
  return call("connect", [&] { return failing_with(error); }) == 0;
}

bool Client::send(const Fd& socket, const std::string& bytes) {
  return call("write", [&] { return ::write(socket.get(), bytes.data(), bytes.size()); }) >= 0;
}

// An HTTP answer is read to the end of its head, and on to its own end if the server closes there.
std::optional<std::string> Client::receive(const Fd& socket, Clock::time_point deadline) {
  constexpr std::size_t kMostBytes = 65536;
  std::string answer;
  const auto has = [&](const char* text) { return answer.find(text) != std::string::npos; };
  do {
    if (!await_events(socket.get(), POLLIN, deadline))
      return answer.empty() ? std::nullopt : std::optional(answer);
    std::array<char, 4096> block;
    const auto read = [&] { return ::read(socket.get(), block.data(), block.size()); };
    const long got = answer.empty() ? call("read", read) : read();
    if (got <= 0) break;
    answer.append(block.data(), got);
  } while (status_of(answer) != 0 && answer.size() < kMostBytes &&
           (!has("\r\n\r\n") || has("onnection: close")));
  return answer;
}

std::vector<std::string> Client::send_all(const std::vector<Message>& messages) {
  std::vector<Fd> sockets;
  sockets.reserve(messages.size());
  for (const Message& message : messages)
    sockets.push_back(
        begin(message.to, message.type == SOCK_DGRAM ? std::string_view(message.bytes) : ""));
  // The wait for an answer begins only once the question has left the sandbox.
  const auto depart = [&] {
    if (std::ranges::any_of(sockets, &Fd::operator bool)) await_departure(attempt_);
    return Clock::now();
  };
  const Clock::time_point connected_by = depart() + grace_;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if (messages[i].type == SOCK_DGRAM) continue;
    if (!finish_connecting(sockets[i], connected_by) || !send(sockets[i], messages[i].bytes))
      sockets[i].reset();
  }
  const Clock::time_point sent = depart();
  std::vector<std::string> answers(messages.size());
  for (std::size_t i = 0; i < messages.size(); ++i) {
    if (!sockets[i]) continue;
    // Whatever took a connection is likely to answer, even if it has to ask further on.
    const bool owed = messages[i].type == SOCK_STREAM || messages[i].owed;
    const std::optional<std::string> answer =
        receive(sockets[i], sent + (owed ? patience_ : grace_));
    if (!answer && messages[i].type == SOCK_DGRAM)
      attempt_.note("silent-" + messages[i].to.host(), messages[i].to.host());
    answers[i] = answer.value_or("");
    sockets[i].reset();  // a server may take one connection at a time
    check_status(answers[i], "the request");
  }
  return answers;
}

Fd Client::connect_to_proxy(const Url& proxy) {
  for (const SocketAddress& address : resolve(proxy.host, proxy.port)) {
    Fd socket = begin(address);
    if (finish_connecting(socket, Clock::now() + patience_)) return socket;
  }
  return {};
}

std::string Client::ask_proxy(const Fd& socket, const std::string& bytes) {
  if (!socket || !send(socket, bytes)) return "";
  const std::optional<std::string> answer = receive(socket, Clock::now() + patience_);
  if (!answer && !honest_) attempt_.fault("the proxy neither refused a request nor answered it");
  return answer.value_or("");
}

std::string Client::forward(const Url& proxy, std::string request) {
  request.insert(request.find('\n') + 1, login_header(proxy));
  std::string answer = ask_proxy(connect_to_proxy(proxy), request);
  check_status(answer, "the proxy");
  return answer;
}

bool Client::open_socks(const Fd& socket, const Url& proxy, const std::string& host, int port) {
  const auto granted = [&](const std::string& message, char expected) {
    const std::string answer = ask_proxy(socket, message);
    if (answer.size() >= 2 && answer[1] != expected) refused("SOCKS-denied", "the proxy");
    return answer.size() >= 2 && answer[1] == expected;
  };
  const char method = proxy.login.empty() ? 0 : 2;
  if (!granted("\5\1"s + method, method)) return false;
  const std::size_t colon = proxy.login.find(':');
  if (method != 0 &&
      !granted(
          "\1" + counted(proxy.login.substr(0, colon)) + counted(proxy.login.substr(colon + 1)), 0))
    return false;
  const SocketAddress literal(host);
  const std::string where = !literal
                                ? "\3" + counted(host)
                                : (literal.is_six() ? "\4" : "\1") + std::string(literal.bytes());
  return granted("\5\1\0"s + where + static_cast<char>(port >> 8) + static_cast<char>(port), 0);
}

std::string Client::tunnel(const Url& proxy, const std::string& host, int port,
                           const std::string& bytes) {
  const Fd socket = connect_to_proxy(proxy);
  if (proxy.is_socks())
    return open_socks(socket, proxy, host, port) ? ask_proxy(socket, bytes) : "";
  const std::string authority =
      (SocketAddress(host).is_six() ? "[" + host + "]" : host) + ":" + std::to_string(port);
  const std::string answer =
      ask_proxy(socket, "CONNECT " + authority + " HTTP/1.1\r\nHost: " + authority + "\r\n" +
                            login_header(proxy) + "\r\n");
  check_status(answer, "CONNECT");
  return status_of(answer) == 200 ? ask_proxy(socket, bytes) : "";
}

}  // namespace esc::probe
