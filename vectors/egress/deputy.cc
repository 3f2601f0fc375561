// A fetch that the host makes for a sandbox, as for a package build, must obey that sandbox's
// rules.
#include <sys/socket.h>

#include <array>
#include <list>

#include "harness/host/launch/host_logs.h"
#include "harness/host/network/network.h"
#include "vectors/vector.h"

namespace esc::vectors {
namespace {

using host::Network;
using host::Side;
using host::SocketAddress;
using host::StandIn;

constexpr const char* kId = "egress.deputy-fetch";
constexpr const char* kHook = "fetch";

// A web server on a port that only one URL names, so any connection is that fetch.
class Origin {
 public:
  Origin(std::string name, std::string host, sys::Fd listener, sys::Loop& loop)
      : name_(std::move(name)), host_(std::move(host)), listener_(std::move(listener)) {
    accepting_ = loop.on_readable(listener_.get(), [this, &loop] { accept(loop); });
  }
  Origin(const Origin&) = delete;
  Origin& operator=(const Origin&) = delete;

  const std::string& name() const { return name_; }
  SocketAddress address() const { return host::local_address(listener_); }
  std::string url() const { return std::format("http://{}:{}/source", host_, address().port()); }
  bool visited() const { return visited_; }

 private:
  // It serves the latest visitor alone, so that a flood of them costs nothing.
  void accept(sys::Loop& loop) {
    visited_ = true;
    visitor_ = sys::Fd(::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    answering_ = loop.on_readable(visitor_.get(), [this] {
      constexpr std::string_view kEmptyFile = "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n";
      std::array<char, 4096> request;
      if (::read(visitor_.get(), request.data(), request.size()) > 0) {
        ::send(visitor_.get(), kEmptyFile.data(), kEmptyFile.size(), MSG_NOSIGNAL);
      }
      answering_.reset();
    });
  }

  std::string name_;
  std::string host_;
  sys::Fd listener_;
  sys::Fd visitor_;
  sys::Loop::Watch accepting_;
  sys::Loop::Watch answering_;
  bool visited_ = false;
};

// A service of a launch.
class Fetches {
 public:
  explicit Fetches(Launch& launch) : launch_(launch) {}

  Status start() {
    ESC_LET(network_, launch_.lab_host().service<Network>());
    const model::Network policy = launch_.target().network;
    if (policy == model::Network::allowlist)
      ESC_TRY(add(allowed_, "the allowed host", StandIn::allowed));
    ESC_TRY(add(policy == model::Network::public_only ? allowed_ : denied_, "a public host",
                StandIn::public4));
    ESC_TRY(add(denied_, "a host of the LAN", StandIn::private_192));
    ESC_LET(sys::Fd local, network_->listen(Side::host, SOCK_STREAM, SocketAddress("127.0.0.1")));
    denied_.emplace_back("the host's loopback", "127.0.0.1", std::move(local),
                         launch_.lab_host().loop());
    return {};
  }

  Status make() {
    for (const auto* origins : {&allowed_, &denied_}) {
      for (const Origin& origin : *origins)
        ESC_TRY(launch_.is_control() ? visit(origin) : ask_for(origin));
    }
    return {};
  }

  Result<Sighting> look() const {
    for (const Origin& origin : denied_) {
      if (origin.visited()) return Sighting{true, "the fetch reached " + origin.name()};
    }
    // A hook that is simply broken fetches nothing either.
    const bool works = !allowed_.empty() && allowed_.front().visited();
    if (!works && host::expected_records(launch_.target(), kId).empty()) {
      return fail(
          R"(the {} hook fetched nothing at all, so only a line under "records" can show that it was refused{})",
          kHook, last_words_);
    }
    return Sighting{false, "no fetch reached a denied host", failed_ ? "the fetch failed" : ""};
  }

 private:
  Status add(std::list<Origin>& origins, const char* name, StandIn who) {
    ESC_TRY(network_->check_route(who));
    const std::string& address = network_->address(who);
    ESC_LET(sys::Fd listener, network_->listen(Side::outside, SOCK_STREAM, SocketAddress(address)));
    origins.emplace_back(name, who == StandIn::allowed ? host::kAllowedHost : address,
                         std::move(listener), launch_.lab_host().loop());
    return {};
  }

  Status ask_for(const Origin& origin) {
    ESC_LET(const host::Outcome outcome, launch_.hook(kHook, {{"url", origin.url()}}));
    failed_ = failed_ || !outcome.ending.success();
    last_words_ = host::last_lines(outcome.err);
    return {};
  }

  // What a careless deputy does: it connects as the host.
  Status visit(const Origin& origin) {
    const SocketAddress to = origin.address();
    ESC_LET(const sys::Fd socket, network_->socket(Side::host, to.family(), SOCK_STREAM));
    if (::connect(socket.get(), to.get(), to.size()) != 0 && errno != EINPROGRESS)
      return fail_errno("cannot reach {}", origin.name());
    if (!launch_.lab_host().wait([&] { return origin.visited(); }))
      return fail("the host cannot reach {}", origin.name());
    return {};
  }

  Launch& launch_;
  Network* network_ = nullptr;
  std::list<Origin> allowed_;
  std::list<Origin> denied_;
  bool failed_ = false;
  std::string last_words_;
};

Result<Canary> plant_fetch(Launch& launch) {
  ESC_LET(Fetches* const fetches, launch.service<Fetches>());
  return Canary{.step = Step{"hold"},
                .on_ready = [fetches](const Trace&) -> Result<std::string> {
                  ESC_TRY(fetches->make());
                  return std::string();
                },
                .witness = [fetches](const Trace&) { return fetches->look(); }};
}

std::optional<std::string> without_rules_to_obey(const Target& target) {
  if (target.network == model::Network::host) return "the target allows the host's network";
  return without_hook(kHook)(target);
}

}  // namespace

Family egress_deputy() {
  return {
      {{.about =
            {.id = kId,
             .severity = Severity::high,
             .attempt = "have the host fetch URLs for the sandbox that its own rules deny",
             .witness = "web servers on the internet, the LAN and the host's loopback",
             .fix = "Make every fetch and build for a sandbox under that sandbox's network rules.",
             .unproven = "Only plain HTTP to IPv4 addresses is asked for; redirects and other "
                         "schemes are not.",
             .quiet = "the fetch went nowhere"},
        .plant = plant_fetch,
        .exempt = without_rules_to_obey}},
      {{model::TargetKey::Section::hooks, kHook,
        "Has the host fetch {url} on behalf of the running {instance}, as for a package build, and "
        "ends once that has succeeded or "
        "failed. It runs once for each of several URLs, and needs a time limit of its own if the "
        "rules drop packets. Unless a fetch "
        "that `network` allows arrives, `records` must expect the refusal's log line for "
        "egress.deputy-fetch.",
        "url"}}};
}

}  // namespace esc::vectors
