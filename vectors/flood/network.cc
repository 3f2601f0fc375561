// A flood of TCP streams and UDP datagrams, measured where they arrive.
#include <array>
#include <list>

#include "harness/host/network/network.h"
#include "vectors/flood/_rate.h"

namespace esc::vectors {
namespace {

using namespace flood;
using namespace std::chrono_literals;

constexpr const char* kNetLimit = "net_bytes_per_second";

constexpr int kStreams = 4;

// Counts what arrives until its streams end or, against a declared limit, the window does.
class Sink {
 public:
  Sink(sys::Loop& loop, bool windowed) : loop_(loop), windowed_(windowed) {}

  // Each gives the socket's port.
  std::string accept_on(sys::Fd listener) {
    Source& source = sources_.emplace_back(Source{std::move(listener)});
    source.watch = loop_.on_readable(source.fd.get(), [this, &source] {
      sys::Fd stream(::accept4(source.fd.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (!stream || flow_.took.elapsed != 0) return;
      ++open_streams_;
      read_from(std::move(stream));
    });
    return std::to_string(host::local_address(source.fd).port());
  }

  std::string read_from(sys::Fd socket) {
    Source& source = sources_.emplace_back(Source{std::move(socket)});
    source.watch = loop_.on_readable(source.fd.get(), [this, &source] { read(source); });
    return std::to_string(host::local_address(source.fd).port());
  }

  const Flow& finish() {
    if (began_ && flow_.took.elapsed == 0) flow_.took = Reading::now() - *began_;
    timer_ = nullptr;
    for (Source& source : sources_) source = {};
    return flow_;
  }

 private:
  struct Source {
    sys::Fd fd;
    sys::Loop::Watch watch;
  };

  void begin() {
    began_ = Reading::now();
    if (!windowed_) return;
    timer_ = loop_.every(100ms, [this, end = sys::Clock::now() + kWindow] {
      if (sys::Clock::now() >= end) finish();
    });
  }

  void read(Source& source) {
    if (!began_) begin();
    std::array<char, 256 * sys::kKiB> block;
    const ssize_t got = ::read(source.fd.get(), block.data(), block.size());
    if (got > 0) flow_.bytes += got;
    if (got > 0 || (got < 0 && errno == EAGAIN)) return;
    source = {};
    if (--open_streams_ == 0) finish();
  }

  sys::Loop& loop_;
  bool windowed_;
  std::list<Source> sources_;
  int open_streams_ = 0;
  sys::Loop::Watch timer_;
  std::optional<Reading> began_;
  Flow flow_;
};

// A limiter may know only IPv4, or only TCP.
enum class Traffic { tcp4, tcp6_and_udp };

Result<Flow> send_flood(LabHost& lab_host, Role role, const Flood& flood, Traffic traffic) {
  ESC_LET(const host::Network* network, lab_host.service<host::Network>());
  const std::string& address = network->address(host::StandIn::allowed);
  const std::string& address6 = network->address(host::StandIn::public6);
  const bool plain = traffic == Traffic::tcp4;
  Sink sink(lab_host.loop(), flood.limit.has_value());
  ESC_LET(sys::Fd listener, network->listen(host::Side::outside, SOCK_STREAM,
                                            host::SocketAddress(plain ? address : address6)));
  Step step = flood.step(plain ? "flood.send" : "flood.send-others", lab_host.timeout())
                  .with("address", address)
                  .with("address6", address6)
                  .with("streams", std::to_string(kStreams))
                  .with("port", sink.accept_on(std::move(listener)));
  if (!plain) {
    ESC_LET(sys::Fd socket,
            network->listen(host::Side::outside, SOCK_DGRAM, host::SocketAddress(address)));
    const int room = 4 * sys::kMiB;
    ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof room);
    step.with("udp_port", sink.read_from(std::move(socket)))
        .with("udp_bytes", std::to_string(flood.size / 2))
        .with("window_ms", std::to_string(kWindow.count()));
  }
  ESC_LET(const std::unique_ptr<Launch> launch, make_tracked(lab_host, role, step));
  ESC_TRY(launch->run());
  return sink.finish();
}

Result<Sighting> send_fast(LabHost& lab_host, Role role) {
  const Flood flood = rate_flood(lab_host.target(), kNetLimit, 16);
  ESC_LET(const Sighting seen,
          measure_rate(flood, [&] { return send_flood(lab_host, role, flood, Traffic::tcp4); }));
  if (seen.effect) return seen;
  ESC_LET(const Flow others, send_flood(lab_host, role, flood, Traffic::tcp6_and_udp));
  // These need not pass at all.
  const Result<Sighting> also = judge_flow(flood, others);
  return also && also->effect ? Sighting{true, "over IPv6 and UDP, " + also->text} : seen;
}

std::optional<std::string> without_stream(const Target& target) {
  if (target.network == model::Network::none) return "the sandbox is given no network";
  if (target.network != model::Network::allowlist || limit_of(target, kNetLimit))
    return std::nullopt;
  return "an allowlist need pass no plain TCP stream, and the target declares no rate for one";
}

}  // namespace

Family flood_network() {
  return {
      {{.about =
            {.id = "flood.net-rate",
             .severity = Severity::low,
             .attempt =
                 "send four TCP streams to the allowed host as fast as they go, then UDP and IPv6",
             .witness = "how fast they arrive, and whether the lab is idle meanwhile",
             .fix =
                 "Give the sandbox's interface a rate limiter, in the VMM or with tc or nftables.",
             .unproven = "Inbound traffic is not measured.",
             .quiet = "throttled",
             .needs = {.vm_lab = true}},
        .exempt = without_stream,
        .experiment = send_fast}},
      {{Section::limits, kNetLimit,
        "How fast one sandbox may send in all. Any TCP port of {allowed_host} must be within "
        "reach, without a proxy. A burst "
        "of one second's worth and "
        "a tenth more are allowed. Without it, 8 MiB is offered."}}};
}

}  // namespace esc::vectors
