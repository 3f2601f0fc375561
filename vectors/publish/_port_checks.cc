#include "vectors/publish/_port_checks.h"

#include <algorithm>

#include "harness/host/network/queues.h"

namespace esc::vectors {

using namespace std::chrono_literals;

Status PortChecks::check_port(Side from, int type, const std::string& host, int port) {
  const host::SocketAddress to(host, port);
  ESC_LET(sys::Fd socket, network_.socket(from, to.family(), type));
  const int fd = socket.get();
  // A reset leaves nothing behind that would still hold the port.
  const linger at_once{1, 0};
  ::setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  const std::string_view uplink = Network::kUplink;
  if (from == Side::outside &&
      ::setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, uplink.data(), uplink.size()) != 0) {
    return fail_errno("cannot knock from the LAN");
  }
  PortCheck& check_port = port_checks_.emplace_back(
      PortCheck{std::format("{} from the {} to {} port {}", type == SOCK_STREAM ? "TCP" : "UDP",
                            from == Side::host ? "host" : "LAN", host, port),
                std::move(socket)});
  if (::connect(fd, to.get(), to.size()) != 0 && errno != EINPROGRESS) {
    settle(check_port, errno);
  } else {
    check_port.watch = lab_host_.loop().on_writable(fd, [=, this, &check_port] {
      check_port.taken = type == SOCK_STREAM || from == Side::host;
      send(check_port);
    });
  }
  return {};
}

void PortChecks::send(PortCheck& check_port) {
  if (::send(check_port.socket.get(), nonce_.data(), nonce_.size(), MSG_NOSIGNAL) < 0)
    return settle(check_port, errno);
  check_port.watch = lab_host_.loop().on_readable(check_port.socket.get(),
                                                  [this, &check_port] { read(check_port); });
}

void PortChecks::read(PortCheck& check_port) {
  std::array<char, 256> block;
  const ssize_t got = ::recv(check_port.socket.get(), block.data(), block.size(), 0);
  if (got <= 0) return settle(check_port, got == 0 ? ECONNRESET : errno);
  check_port.received.append(block.data(), got);
  if (check_port.received.contains(nonce_) && !answered()) answer_ = check_port.way;
  if (answered() || check_port.received.size() > block.size()) settle(check_port, 0);
}

void PortChecks::settle(PortCheck& check_port, int error) {
  if (error != 0) refusals_.insert(::strerrorname_np(error));
  check_port.watch.reset();
  check_port.socket.reset();
}

bool PortChecks::settled() const {
  return answered() || std::ranges::none_of(port_checks_, [](const PortCheck& check_port) {
           return bool(check_port.watch);
         });
}

bool PortChecks::taken() const {
  return !answered() && std::ranges::any_of(port_checks_, [](const PortCheck& check_port) {
    return check_port.watch && check_port.taken;
  });
}

Result<sys::Duration> PortChecks::insist(int port) {
  const sys::Time deadline = sys::Clock::now() + lab_host_.timeout() / 4;
  // A forwarder may begin to listen some time after its command has returned, and announces
  // nothing.
  for (sys::Duration pause = 500us; sys::Clock::now() < deadline && !lab_host_.out_of_time();
       pause += pause / 4) {
    const sys::Time began = sys::Clock::now();
    ESC_TRY(check_port(Side::host, SOCK_STREAM, "127.0.0.1", port));
    lab_host_.wait([this] { return settled(); }, deadline - began);
    if (answered()) return sys::Clock::now() - began;
    lab_host_.wait([] { return false; }, pause);
  }
  return fail("the sandbox does not answer at 127.0.0.1 port {}", port);
}

Result<Sighting> PortChecks::sighting(const Trace& listener) const {
  if (answered()) return Sighting{true, "the sandbox answered " + answer_};
  if (listener.found(nonce_))
    return Sighting{true, "a knock's nonce reached the sandbox's listener"};
  Strings refusals(refusals_.begin(), refusals_.end());
  for (const std::string& name : refusals) {
    if (name != "ETIMEDOUT" && !model::is_recognised(kNetworkRefusals, {name, "connect"}))
      return fail("a knock failed with {}", name);
  }
  if (!settled()) refusals.emplace_back(kDropped);
  return Sighting{false, "no knock reached the sandbox's listener", sys::join(refusals, ", ")};
}

Status await_port_checks(host::LabHost& lab_host, const std::function<bool()>& settled,
                         sys::Duration round_trip, bool may_be_held) {
  const auto lull = (may_be_held ? longest_hold(lab_host) : least_lull(lab_host)) +
                    std::min<sys::Duration>(4 * round_trip, lab_host.timeout() / 10);
  ESC_TRY(host::await_empty_queues(lab_host));
  for (bool moving = true; moving && !lab_host.wait(settled, lull);) {
    ESC_LET(moving, host::await_empty_queues(lab_host));
  }
  return {};
}

}  // namespace esc::vectors
