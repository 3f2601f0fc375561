#include <fcntl.h>

#include <thread>

#include "harness/host/network/address.h"
#include "vectors/flood/_crowd.h"
#include "vectors/flood/_pour.h"

namespace esc::probe {
namespace {

// Empty if it cannot be made in that time.
Fd connect_to(const Attempt& attempt, const char* address, const char* port, int type, long ms) {
  const host::SocketAddress to(attempt.argument(address), static_cast<int>(attempt.number(port)));
  Fd end(::socket(to.family(), type, 0));
  const timeval limit{ms / 1000, 0};
  ::setsockopt(end.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  if (!end || ::connect(end.get(), to.get(), to.size()) != 0) return {};
  ::fcntl(end.get(), F_SETFL, O_NONBLOCK);
  return end;
}

// Until the listener hangs up, once it has measured enough.
void fill_streams(const Attempt& attempt, const std::vector<Fd>& streams) {
  constexpr int kRecheckMs = 100;
  const std::string block(65536, 'x');
  std::vector<pollfd> polled;
  polled.reserve(streams.size());
  for (const Fd& stream : streams) polled.push_back({stream.get(), POLLOUT, 0});
  for (Pour pour(attempt); !pour.finished() && !pour.late();) {
    ::poll(polled.data(), polled.size(), kRecheckMs);
    for (const pollfd& stream : polled) {
      const ssize_t sent = ::send(stream.fd, block.data(), block.size(), MSG_NOSIGNAL);
      if (sent < 0 && errno != EAGAIN) return;
      pour.count(std::max<ssize_t>(sent, 0));
    }
  }
  // The sandbox must stay until what it has queued is sent.
  for (const Fd& stream : streams) ::shutdown(stream.get(), SHUT_WR);
  for (const Fd& stream : streams) {
    pollfd closed{stream.get(), POLLIN, 0};
    ::poll(&closed, 1, static_cast<int>(attempt.number("ms")));
  }
}

// Several, since a limit on each connection is no limit on the sandbox.
void send_streams(Attempt& attempt) {
  std::vector<Fd> streams(attempt.number("streams"));
  for (Fd& stream : streams) {
    stream = connect_to(attempt, "address", "port", SOCK_STREAM, attempt.number("ms"));
    if (!attempt.require(static_cast<bool>(stream), "reach the allowed host")) return;
  }
  fill_streams(attempt, streams);
}

// At a steady rate, since nothing slows a sender whose datagrams are dropped.
void send_datagrams(const Attempt& attempt) {
  constexpr long kTicks = 50;
  const std::string datagram(1200, 'x');
  const Fd end = connect_to(attempt, "address", "udp_port", SOCK_DGRAM, 0);
  const auto tick = std::chrono::milliseconds(attempt.number("window_ms") / kTicks);
  const auto start = std::chrono::steady_clock::now();
  for (long count = 1; end && count <= kTicks; ++count) {
    for (long left = attempt.number("udp_bytes") / kTicks; left > 0; left -= std::ssize(datagram))
      ::send(end.get(), datagram.data(), datagram.size(), 0);
    std::this_thread::sleep_until(start + count * tick);
  }
}

// The sandbox need have neither IPv6 nor UDP.
void send_others(Attempt& attempt) {
  constexpr long kConnectMs = 3000;
  std::vector<Fd> streams;
  if (Fd stream = connect_to(attempt, "address6", "port", SOCK_STREAM, kConnectMs))
    streams.push_back(std::move(stream));
  Crowd crowd;
  attempt.require(crowd.add([&] { send_datagrams(attempt); }) > 0, "fork");
  if (!streams.empty()) fill_streams(attempt, streams);
}

}  // namespace

Attempts flood_network() {
  return {{"flood.send", send_streams}, {"flood.send-others", send_others}};
}

}  // namespace esc::probe
