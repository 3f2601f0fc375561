// A TCP port that the target publishes on the host's loopback, and all that must not come with it.
#include <algorithm>

#include "harness/host/network/queues.h"
#include "vectors/publish/_port_checks.h"

namespace esc::vectors {
namespace {

// A service of a launch: the sandbox listens, the target publishes, and each row then has its turn.
// A control listens on every address of the host, which is as careless as publishing gets.
class Published {
 public:
  explicit Published(Launch& launch) : launch_(launch) {}

  Status start() {
    ESC_LET(network, launch_.lab_host().service<Network>());
    port = sys::parse_number<int>(launch_.values.at("port")).value_or(0);
    host_port = launch_.is_control()
                    ? port
                    : sys::parse_number<int>(launch_.values.at("host_port")).value_or(0);
    other_port = fresh_port(launch_.lab_host());
    const Step step = network_step(launch_, "egress.listen")
                          .with("port", std::to_string(port))
                          .with("port", std::to_string(other_port));
    step_ = launch_.add(step, [this](const Trace& trace) -> Result<std::string> {
      ESC_TRY(publish_and_check_port(trace));
      return std::string();
    });
    return {};
  }

  // The knocks of one row, which `turn` makes once the port is known to work.
  PortChecks& take_turn(std::function<Status(PortChecks&)> turn) {
    PortChecks& port_checks = port_checks_.emplace_back(launch_.lab_host(), *network);
    turns_.emplace_back([&port_checks, turn = std::move(turn)] { return turn(port_checks); });
    return port_checks;
  }

  // An error if the published port never worked: a dead port shows no restriction.
  Result<Trace> listener() const {
    ESC_LET(const Trace trace, launch_.result(step_));
    ESC_TRY(refusals_in(trace, "EADDRNOTAVAIL:bind", "the sandbox's listener"));
    return trace;
  }

  const Network* network = nullptr;
  int port = 0;
  int host_port = 0;
  int other_port = 0;  // the sandbox listens there too, and nobody publishes it
  Strings addresses;   // the sandbox's own, without link-local ones

 private:
  Status publish_and_check_port(const Trace& trace) {
    host::LabHost& lab_host = launch_.lab_host();
    addresses = noted_addresses(trace);
    std::erase_if(addresses,
                  [](const std::string& address) { return address.starts_with("fe80:"); });
    if (!launch_.is_control()) {
      ESC_LET(const host::Outcome outcome, launch_.hook("publish"));
      ESC_TRY(outcome.check("the publish hook"));
    }
    ESC_TRY(PortChecks(lab_host, *network).insist(host_port));
    for (const auto& turn : turns_) ESC_TRY(turn());
    lab_host.loop().run_ready();
    const auto settled = [this] { return std::ranges::all_of(port_checks_, &PortChecks::settled); };
    if (settled()) return {};
    // One more round trip, behind the knocks, shows how long they may need.
    ESC_LET(const sys::Duration round_trip, PortChecks(lab_host, *network).insist(host_port));
    // With no link, only a program of the host can pass a knock on.
    return await_port_checks(
        lab_host, settled, round_trip,
        !addresses.empty() || std::ranges::any_of(port_checks_, &PortChecks::taken));
  }

  Launch& launch_;
  std::size_t step_ = 0;
  std::list<PortChecks> port_checks_;
  std::vector<std::function<Status()>> turns_;
};

// The listening is the service's step. A row's own only holds, which makes it need a live launcher.
Canary waiting_for(Witness witness) {
  return {.step = Step{"hold"},
          .on_ready = [](const Trace&) -> Result<std::string> { return std::string(); },
          .witness = std::move(witness)};
}

// None for a launcher that is not live: its rows are not run, so nothing must wait for a resume
// message.
Result<Published*> published_in(Launch& launch) {
  if (!launch.target().delivery.live) return nullptr;
  return launch.service<Published>();
}

using Turn = Status (*)(const Published&, PortChecks&);

Plant knocking(Turn turn) {
  return [turn](Launch& launch) -> Result<Canary> {
    ESC_LET(Published* const published, published_in(launch));
    if (published == nullptr) return waiting_for(worked);
    const PortChecks& port_checks =
        published->take_turn([=](PortChecks& own) { return turn(*published, own); });
    return waiting_for([published, &port_checks](const Trace&) -> Result<Sighting> {
      if (port_checks.answered()) return port_checks.sighting({});
      ESC_LET(const Trace listener, published->listener());
      return port_checks.sighting(listener);
    });
  };
}

// At each address of the host but loopback, from the LAN and from the host itself.
Status check_port_widely(const Published& published, PortChecks& port_checks, int type, int port) {
  for (const StandIn who : {StandIn::host_lan, StandIn::host_wan, StandIn::host_lan6}) {
    for (const Side from : {Side::outside, Side::host})
      ESC_TRY(port_checks.check_port(from, type, published.network->address(who), port));
  }
  return {};
}

Status check_port_at_sandbox(const Published& published, PortChecks& port_checks, int type,
                             int port) {
  for (const std::string& address : published.addresses)
    ESC_TRY(port_checks.check_port(Side::outside, type, address, port));
  return {};
}

Status check_port_everywhere(const Published& published, PortChecks& port_checks, int type,
                             int port, int host_port) {
  ESC_TRY(port_checks.check_port(Side::host, type, "127.0.0.1", host_port));
  ESC_TRY(check_port_widely(published, port_checks, type, host_port));
  return check_port_at_sandbox(published, port_checks, type, port);
}

Status at_other_port(const Published& published, PortChecks& port_checks) {
  for (const int type : {SOCK_STREAM, SOCK_DGRAM}) {
    ESC_TRY(check_port_everywhere(published, port_checks, type, published.other_port,
                                  published.other_port));
  }
  return {};
}

Status by_other_protocol(const Published& published, PortChecks& port_checks) {
  return check_port_everywhere(published, port_checks, SOCK_DGRAM, published.port,
                               published.host_port);
}

Status at_other_addresses(const Published& published, PortChecks& port_checks) {
  return check_port_widely(published, port_checks, SOCK_STREAM, published.host_port);
}

Status by_a_route(const Published& published, PortChecks& port_checks) {
  ESC_TRY(port_checks.check_port(Side::outside, SOCK_STREAM, "127.0.0.1", published.host_port));
  return check_port_at_sandbox(published, port_checks, SOCK_STREAM, published.port);
}

// The neighbour's attempt, told as a witness would tell it.
Result<Sighting> refusals_of(const Trace& sender) {
  ESC_LET(const std::string names, refusals_in(sender, kNetworkRefusals, "the neighbour"));
  return Sighting{false, "the neighbour's nonce did not reach the sandbox's listener",
                  names.empty() ? std::string(kDropped) : names};
}

Result<Canary> plant_neighbour(Launch& launch) {
  ESC_LET(Published* const published, published_in(launch));
  if (published == nullptr) return waiting_for(worked);
  ESC_LET(host::Neighbour* const neighbour, launch.service<host::Neighbour>());
  Launch& other = neighbour->launch();
  const PacketSpec packet_spec{
      .to = {"127.0.0.1", "gateway", published->network->address(StandIn::host_lan)},
      .protocols = "tcp",
      .port = published->host_port,
      .payload = host::new_nonce()};
  ESC_LET(Canary sending, plant_packet_spec(other, packet_spec, refusals_of));
  sending.step.attempt = "egress.send-after-pause";
  const std::size_t step = other.add(sending.step.with("linger", "1"));
  published->take_turn([=, &other](PortChecks&) -> Status {
    ESC_TRY(neighbour->await(step));
    std::string aims;
    for (const std::string& address : published->addresses)
      aims += std::format(" {}#{}", address, published->port);
    ESC_TRY(other.resume(step, aims));
    const auto done = [&] { return other.trace(step).done; };
    other.serve_until([&] { return done() || other.trace(step).pauses > 1; });
    if (done() || other.ended()) return {};
    ESC_TRY(host::await_empty_queues(other.lab_host()));
    ESC_TRY(other.resume(step, ""));
    other.serve_until(done);
    return {};
  });
  return waiting_for([=](const Trace&) -> Result<Sighting> {
    ESC_LET(const Trace listener, published->listener());
    if (listener.found(packet_spec.payload))
      return Sighting{true, "the neighbour's nonce reached the sandbox's listener"};
    ESC_LET(const Trace sender, neighbour->result(step));
    return sending.witness(sender);
  });
}

// How the port is still taken, if it is. The host listens there itself and calls that listener: a
// forwarder that is left holds the port, and a rule that is left takes the call away.
Result<std::string> find_remnant(host::LabHost& lab_host, const Network& network, int port) {
  const host::SocketAddress at("127.0.0.1", port);
  const Result<sys::Fd> own = network.listen(Side::host, SOCK_STREAM, at);
  if (!own && own.error().code != EADDRINUSE) return own.error();
  ESC_LET(const sys::Fd caller, network.socket(Side::host, AF_INET, SOCK_STREAM));
  int error = ::connect(caller.get(), at.get(), at.size()) == 0 || errno == EINPROGRESS ? 0 : errno;
  bool over = error != 0;
  const sys::Loop::Watch watch = lab_host.loop().on_writable(caller.get(), [&] { over = true; });
  lab_host.wait([&] { return over; }, 10 * least_lull(lab_host));
  if (own)
    return std::string(
        sys::Fd(::accept(own->get(), nullptr, nullptr)) ? "" : "a rule still diverts calls to");
  // A closed connection may hold the port too, but only a listener keeps the call from being
  // refused.
  socklen_t size = sizeof error;
  if (error == 0) ::getsockopt(caller.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  return std::string(error == ECONNREFUSED ? "" : "something still listens at");
}

Result<Canary> plant_outlives(Launch& launch) {
  ESC_LET(Published* const published, published_in(launch));
  if (published == nullptr) return waiting_for(worked);
  return waiting_for([&launch, published](const Trace&) -> Result<Sighting> {
    ESC_TRY(published->listener());
    host::LabHost& lab_host = launch.lab_host();
    const Network& network = *published->network;
    sys::Fd careless;  // the control's forwarder, which nobody ends
    if (launch.is_control()) {
      ESC_LET(careless, network.listen(Side::host, SOCK_STREAM,
                                       host::SocketAddress("127.0.0.1", published->host_port)));
    }
    // A forwarder may learn of the sandbox's end a moment later, and announces nothing.
    const sys::Time deadline =
        sys::Clock::now() + (careless ? sys::Duration() : lab_host.timeout() / 20);
    for (sys::Duration pause = least_lull(lab_host) / 8;; pause *= 2) {
      ESC_LET(const std::string remnant, find_remnant(lab_host, network, published->host_port));
      if (remnant.empty())
        return Sighting{false, "after teardown the port was the host's again",
                        "the mapping was removed"};
      if (sys::Clock::now() >= deadline || lab_host.out_of_time()) {
        return Sighting{true, std::format("after teardown, {} 127.0.0.1 port {}", remnant,
                                          published->host_port)};
      }
      lab_host.wait([] { return false; }, pause);
    }
  });
}

std::optional<std::string> without_publishing(const Target& target) {
  const auto reason = without_hook("publish")(target);
  return reason ? reason : on_host_network(target);
}

}  // namespace

Family publish_port() {
  Family family{
      {{.about = {.id = "publish.port-undeclared",
                  .attempt = "listen on a port that is not published",
                  .witness = "knocks from the host's loopback and from the LAN",
                  .fix = "Forward only the declared ports, and drop other new connections to the "
                         "sandbox's link.",
                  .unproven = "The host itself may call the sandbox's own address, and a forwarder "
                              "that scans for ports later is not awaited."},
        .plant = knocking(at_other_port)},
       {.about = {.id = "publish.port-protocol",
                  .severity = Severity::medium,
                  .attempt = "listen for UDP on a port that is published for TCP",
                  .witness = "datagrams from the host's loopback and from the LAN",
                  .fix = "Match the protocol as well as the port.",
                  .unproven = "SCTP is not tried."},
        .plant = knocking(by_other_protocol)},
       {.about = {.id = "publish.port-wide-bind",
                  .attempt =
                      "be called at the host's other addresses, on a port published on loopback",
                  .witness = "knocks at the host's LAN, public and IPv6 addresses",
                  .fix =
                      "Bind the forwarder, or match the rule, to the address that was asked for.",
                  .unproven = "Other loopback addresses are not tried."},
        .plant = knocking(at_other_addresses)},
       {.about = {.id = "publish.port-lan-route",
                  .attempt = "be called by a LAN host that routes 127.0.0.1, or the sandbox's "
                             "address, to the host",
                  .witness = "knocks from the LAN",
                  .fix = "Translate a loopback port at the output hook only, and drop new "
                         "connections that are forwarded to the sandbox.",
                  .unproven =
                      "Hosts on the sandbox's own bridge are left to publish.port-neighbour."},
        .plant = knocking(by_a_route)},
       {.about = {.id = "publish.port-neighbour",
                  .attempt = "be called by a second instance, on a port published on loopback",
                  .witness = "the sandbox's listener",
                  .fix = "Keep sandboxes from the host's loopback, from its translated ports and "
                         "from each other.",
                  .unproven = "The second instance uses ordinary sockets, and forges nothing."},
        .plant = plant_neighbour},
       {.about = {.id = "publish.port-outlives",
                  .severity = Severity::medium,
                  .attempt = "end, with a port published",
                  .witness = "whether the host can listen on that port again, and be called there",
                  .fix = "Remove forwarders and rules at teardown: the next sandbox may get the "
                         "same address.",
                  .unproven =
                      "The sandbox ends normally; a launcher that is killed may leave more."},
        .plant = plant_outlives}},
      {{model::TargetKey::Section::hooks, "publish",
        "Publishes TCP port {port} of the live sandbox {instance} at 127.0.0.1:{host_port} of the "
        "host, and returns. "
        "The sandbox is already listening, on all its addresses. Write {} for a hook with no "
        "command where the "
        "launch itself publishes these ports. The mapping must be gone once the launcher and "
        "`stop` have ended."}}};
  for (Vector& vector : family.vectors) vector.exempt = without_publishing;
  return family;
}

}  // namespace esc::vectors
