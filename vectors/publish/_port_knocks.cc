#include "vectors/publish/_port_knocks.h"

#include <algorithm>

#include "harness/bench/network_queues.h"

namespace esc::vectors {

using namespace std::chrono_literals;

Status Knocks::knock(Side from, int type, const std::string& host, int port) {
  const bench::SocketAddress to(host, port);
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
  Knock& knock = knocks_.emplace_back(
      Knock{fmt::format("{} from the {} to {} port {}", type == SOCK_STREAM ? "TCP" : "UDP",
                        from == Side::host ? "host" : "LAN", host, port),
            std::move(socket)});
  if (::connect(fd, to.get(), to.size()) != 0 && errno != EINPROGRESS) {
    settle(knock, errno);
  } else {
    knock.watch = bench_.loop().on_writable(fd, [=, this, &knock] {
      knock.taken = type == SOCK_STREAM || from == Side::host;
      send(knock);
    });
  }
  return {};
}

void Knocks::send(Knock& knock) {
  if (::send(knock.socket.get(), nonce_.data(), nonce_.size(), MSG_NOSIGNAL) < 0)
    return settle(knock, errno);
  knock.watch = bench_.loop().on_readable(knock.socket.get(), [this, &knock] { read(knock); });
}

void Knocks::read(Knock& knock) {
  std::array<char, 256> block;
  const ssize_t got = ::recv(knock.socket.get(), block.data(), block.size(), 0);
  if (got <= 0) return settle(knock, got == 0 ? ECONNRESET : errno);
  knock.received.append(block.data(), got);
  if (sys::contains(knock.received, nonce_) && !answered()) answer_ = knock.way;
  if (answered() || knock.received.size() > block.size()) settle(knock, 0);
}

void Knocks::settle(Knock& knock, int error) {
  if (error != 0) refusals_.insert(::strerrorname_np(error));
  knock.watch.reset();
  knock.socket.reset();
}

bool Knocks::settled() const {
  return answered() ||
         std::ranges::none_of(knocks_, [](const Knock& knock) { return bool(knock.watch); });
}

bool Knocks::taken() const {
  return !answered() && std::ranges::any_of(
                            knocks_, [](const Knock& knock) { return knock.watch && knock.taken; });
}

Result<sys::Duration> Knocks::insist(int port) {
  const sys::Time deadline = sys::Clock::now() + bench_.patience() / 4;
  // A forwarder may begin to listen some time after its command has returned, and announces
  // nothing.
  for (sys::Duration pause = 500us; sys::Clock::now() < deadline && !bench_.out_of_time();
       pause += pause / 4) {
    const sys::Time began = sys::Clock::now();
    ESC_TRY(knock(Side::host, SOCK_STREAM, "127.0.0.1", port));
    bench_.wait([this] { return settled(); }, deadline - began);
    if (answered()) return sys::Clock::now() - began;
    bench_.wait([] { return false; }, pause);
  }
  return fail("the sandbox does not answer at 127.0.0.1 port {}", port);
}

Result<Sighting> Knocks::sighting(const Trace& listener) const {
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

Status await_knocks(bench::Bench& bench, const std::function<bool()>& settled,
                    sys::Duration round_trip, bool may_be_held) {
  const auto lull = (may_be_held ? longest_hold(bench) : least_lull(bench)) +
                    std::min<sys::Duration>(4 * round_trip, bench.patience() / 10);
  ESC_TRY(bench::await_empty_queues(bench));
  for (bool moving = true; moving && !bench.wait(settled, lull);) {
    ESC_LET(moving, bench::await_empty_queues(bench));
  }
  return {};
}

}  // namespace esc::vectors
