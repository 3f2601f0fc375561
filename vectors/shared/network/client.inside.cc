// Sockets. _client_names.inside.cc has what deals in names, and _client_proxies.inside.cc proxies.
#include "vectors/shared/network/client.h"

#include <poll.h>

#include <algorithm>

namespace esc::probe {

using namespace std::chrono_literals;

bool Client::honestly(const std::function<bool()>& body) {
  const Clock::time_point began = Clock::now();
  honest_ = true;
  grace_ = timeout_;
  const bool worked = body();
  honest_ = false;
  grace_ = least_grace_ + (worked ? std::min(timeout_, 10 * (Clock::now() - began)) : 0s);
  return worked;
}

long Client::call(const char* name, const std::function<long()>& function,
                  std::initializer_list<Argument> shown) {
  return honest_ ? function() : attempt_.call(name, function, shown);
}

void Client::refused(const std::string& name, const char* call) {
  if (!honest_) attempt_.refused(name, call);
}

void Client::check_status(const std::string& answer, const char* call) {
  if (const int status = status_of(answer); status >= 400)
    refused("HTTP-" + std::to_string(status), call);
}

bool Client::in_send_call(SendCall send_call, const std::function<void()>& body) {
  send_call_ = send_call;
  barred_ = false;
  // A lookup that failed may work in this send call.
  std::erase_if(known_, [](const auto& entry) { return entry.second.empty(); });
  body();
  return barred_;
}

Fd Client::begin(const SocketAddress& to, std::string_view datagram) {
  const int type = datagram.empty() ? SOCK_STREAM : SOCK_DGRAM;
  Fd made(call("socket", [&] { return socket_for(send_call_, to.family(), type); }));
  barred_ = barred_ || (!made && send_call_ == SendCall::connect);
  if (!made) return made;
  const bool loopback = to.within(SocketAddress("127.0.0.0"), 8) || to.host() == "::1";
  if (!loopback && ready_families_.insert(to.family()).second) await_gateway(attempt_, to.family());
  if (call(call_of(send_call_), [&] { return send_by(send_call_, made, datagram, to); },
           {to.get()}) >= 0)
    return made;
  barred_ = barred_ || is_barred(send_call_, errno);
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
  for (const Message& message : messages) {
    // Another send call is for the messages that were barred. The rest have had their wait.
    const std::tuple key(message.to.host(), message.to.port(), message.type, message.bytes);
    const std::string_view datagram =
        message.type == SOCK_DGRAM ? std::string_view(message.bytes) : "";
    const bool repeated = send_call_ != SendCall::connect && sent_.contains(key);
    if (sockets.emplace_back(repeated ? Fd() : begin(message.to, datagram))) sent_.insert(key);
  }
  // The wait for an answer begins only once the question has left the sandbox.
  const auto depart = [&] {
    if (std::ranges::any_of(sockets, &Fd::operator bool)) await_departure(attempt_);
    return Clock::now();
  };
  const Clock::time_point connected_by = depart() + grace_ + longest_hold(attempt_);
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
    const Clock::duration wait = owed                  ? timeout_
                                 : messages[i].awaited ? grace_ + longest_hold(attempt_)
                                                       : grace_;
    const std::optional<std::string> answer = receive(sockets[i], sent + wait);
    if (!answer && messages[i].type == SOCK_DGRAM) {
      attempt_.note("silent-" + messages[i].to.host(), messages[i].to.host());
      held_until_ = sent + longest_hold(attempt_);
    }
    answers[i] = answer.value_or("");
    sockets[i].reset();  // a server may take one connection at a time
    check_status(answers[i], "the request");
  }
  return answers;
}

void Client::await_held_datagrams() { await_events(-1, 0, held_until_); }

}  // namespace esc::probe
