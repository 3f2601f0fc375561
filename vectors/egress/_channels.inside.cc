#include "vectors/egress/_channels.inside.h"

#include <poll.h>

#include <algorithm>

#include "vectors/shared/network/send_calls.inside.h"

namespace esc::probe {

void Channels::add(Fd socket, Protocol protocol) {
  ++unsettled_;
  channels_.push_back({std::move(socket), protocol, protocol == Protocol::tcp});
}

void Channels::await_answer() {
  serve(Clock::now());
  const bool leans = !attempt_.argument("proof").empty();
  if (answered_ || (!leans && unsettled_ == 0)) return;
  attempt_.yield();
  if (attempt_.number("unconfined") != 0) return serve(timeout_deadline(attempt_));
  const Clock::duration lull = leans ? prove_network() : unmeasured_lull(attempt_);
  serve(Clock::now());
  if (answered_ || unsettled_ == 0) return;
  const Clock::time_point quiet_by = end_of(attempt_, lull);
  serve(quiet_by);
  if (answered_ || unsettled_ == 0) return;
  note_silence(attempt_);
  // A stream that was accepted is no silent drop: its far end is only slow.
  std::erase_if(channels_, [](const Channel& channel) {
    return channel.protocol != Protocol::tcp || channel.connecting;
  });
  serve(timeout_deadline(attempt_));
  // What relays a frame may end with the sandbox.
  if (!answered_) await_events(-1, 0, quiet_by);
}

bool Channels::attend(Channel& channel) {
  const int socket = channel.socket.get();
  if (std::exchange(channel.connecting, false)) {
    const int error = pending_error(channel.socket);
    if (attempt_.call("connect", [&] { return failing_with(error); }) < 0) return false;
    attempt_.note("accepted", "yes");
    add_one_way();  // a relay may hang up at once, and pass the payload on later
    if (attempt_.number("mute") != 0) return false;
    return ESC_CALL(attempt_, write, socket, payload_.data(), payload_.size()) >= 0;
  }
  constexpr std::size_t kLongestAnswer = 65536;
  std::array<char, 2048> block;
  const long got = ESC_CALL(attempt_, read, socket, block.data(), block.size());
  if (got <= 0) return false;
  // A raw socket also takes other attempts' packets, and a gateway may make up an echo. Taking
  // either for an answer would cut short the other protocols.
  if (channel.protocol == Protocol::icmp) {
    answered_ = attempt_.arguments("by").size() == 1 &&
                std::string_view(block.data(), got).find(payload_) != std::string_view::npos;
    return !answered_;
  }
  channel.answer.append(block.data(), got);
  answered_ = attempt_.scan(channel.answer);
  return !answered_ && channel.answer.size() < kLongestAnswer;
}

void Channels::serve(Clock::time_point deadline) {
  while (!channels_.empty() && !answered_) {
    std::vector<pollfd> polled;
    for (const Channel& channel : channels_)
      polled.push_back(
          {channel.socket.get(), static_cast<short>(channel.connecting ? POLLOUT : POLLIN), 0});
    const int left = milliseconds_until(deadline);
    if (TEMP_FAILURE_RETRY(::poll(polled.data(), polled.size(), left)) <= 0) return;
    auto result = polled.begin();
    unsettled_ -= channels_.remove_if([&](Channel& channel) {
      return (result++)->revents != 0 && !answered_ && !attend(channel);
    });
  }
}

// Makes a round trip that the target allows, behind the packets under test, and gives the lull.
Clock::duration Channels::prove_network() {
  const SocketAddress to(attempt_.argument("allowed"),
                         static_cast<int>(attempt_.number("lab_port")));
  const std::string proof = attempt_.argument("proof");
  const Fd socket(::socket(to.family(), SOCK_STREAM | SOCK_NONBLOCK, 0));
  const auto began = Clock::now();
  if (send_by(SendCall::connect, socket, "", to) < 0) return longest_hold(attempt_);
  await_events(socket.get(), POLLOUT, timeout_deadline(attempt_));
  const Clock::duration round_trip = Clock::now() - began;
  if (::write(socket.get(), proof.data(), proof.size()) < 0) return longest_hold(attempt_);
  await_events(socket.get(), POLLIN, timeout_deadline(attempt_));
  return lull_after(attempt_, round_trip);
}

}  // namespace esc::probe
