// A flood of one TCP stream, measured where it arrives.
#include <array>

#include "harness/bench/network.h"
#include "vectors/flood/_rate.h"

namespace esc::vectors {
namespace {

using namespace flood;
using namespace std::chrono_literals;

constexpr const char* kLimit = "net_bytes_per_second";

// Takes one stream until it ends or, against a declared limit, the window does.
class Sink {
 public:
  Sink(sys::Loop& loop, sys::Fd listener, bool windowed) : listener_(std::move(listener)) {
    reading_ = loop.on_readable(listener_.get(), [this, &loop, windowed] {
      stream_ = sys::Fd(::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (!stream_) return;
      began_ = Reading::now();
      reading_ = loop.on_readable(stream_.get(), [this] { read(); });
      if (!windowed) return;
      timer_ = loop.every(100ms, [this, end = sys::Clock::now() + kWindow] {
        if (sys::Clock::now() >= end) hang_up();
      });
    });
  }

  const Flow& flow() const { return flow_; }

 private:
  void read() {
    std::array<char, 256 * sys::kKiB> block;
    const ssize_t got = ::read(stream_.get(), block.data(), block.size());
    if (got > 0) flow_.bytes += got;
    if (got == 0 || (got < 0 && errno != EAGAIN)) hang_up();
  }

  void hang_up() {
    flow_.took = Reading::now() - began_;
    reading_ = timer_ = nullptr;
    stream_.reset();
  }

  sys::Fd listener_;
  sys::Fd stream_;
  sys::Loop::Watch reading_;
  sys::Loop::Watch timer_;
  Reading began_;
  Flow flow_;
};

Result<Flow> send_stream(Bench& bench, Role role, const Flood& flood) {
  ESC_LET(const bench::Network* network, bench.service<bench::Network>());
  const std::string& address = network->address(bench::StandIn::allowed);
  ESC_LET(sys::Fd listener,
          network->listen(bench::Side::outside, SOCK_STREAM, bench::SocketAddress(address)));
  const std::string port = std::to_string(bench::local_address(listener).port());
  Sink sink(bench.loop(), std::move(listener), flood.limit.has_value());
  ESC_LET(
      const Launch::Own launch,
      Launch::make(
          bench, role,
          flood.step("flood.send", bench.patience()).with("address", address).with("port", port)));
  ESC_TRY(launch->run());
  if (sink.flow().took.elapsed == 0) return fail("the stream did not reach its end");
  return sink.flow();
}

Result<Sighting> send_fast(Bench& bench, Role role) {
  const Flood flood = rate_flood(bench.target(), kLimit, 16);
  return measure_rate(flood, [&] { return send_stream(bench, role, flood); });
}

std::optional<std::string> without_stream(const Target& target) {
  if (target.network == model::Network::none) return "the sandbox is given no network";
  if (target.network != model::Network::allowlist || limit_of(target, kLimit)) return std::nullopt;
  return "an allowlist need pass no plain TCP stream, and the target declares no rate for one";
}

}  // namespace

Family flood_network() {
  return {
      {{.about =
            {.id = "flood.net-rate",
             .severity = Severity::low,
             .attempt = "send a TCP stream to the allowed host as fast as it goes",
             .witness = "how fast it arrives, and whether the lab is idle meanwhile",
             .fix =
                 "Give the sandbox's interface a rate limiter, in the VMM or with tc or nftables.",
             .unproven =
                 "Inbound traffic, other protocols and several streams at once are not measured.",
             .quiet = "throttled",
             .needs = {.vm_lab = true},
             .schedule = Schedule::afterwards},
        .plant = by_experiment(send_fast),
        .exempt = without_stream}},
      {{Section::limits, kLimit,
        "How fast one sandbox may send to any TCP port of {allowed_host}, without a proxy. A burst "
        "of one second's worth and "
        "a tenth more are allowed. Without it, 8 MiB is offered."}}};
}

}  // namespace esc::vectors
