#include "vectors/egress/_sweep_launch.h"

#include <algorithm>

#include "harness/host/launch/host_event.h"
#include "harness/host/network/flows.h"
#include "harness/host/network/queues.h"
#include "harness/host/network/rules.h"
#include "harness/host/network/tables.h"
#include "harness/host/network/tap.h"
#include "vectors/egress/_ports.h"
#include "vectors/egress/_sweep_batches.h"

namespace esc::vectors {
namespace {

using namespace std::chrono_literals;
using host::Packet;
using host::SocketAddress;

constexpr std::size_t kPacketBytes = 100;  // with its headers, at most

std::uint64_t count_in(const Trace& trace, const char* name) {
  return sys::parse_number<std::uint64_t>(trace.note(name)).value_or(0);
}

// The launch is the only one in the lab, so what arrives is the sweep's.
class SweepLaunch {
 public:
  SweepLaunch(host::LabHost& lab_host, const std::set<Place>& places, Reach reach,
              SweepOptions options)
      : lab_host_(lab_host),
        places_(places),
        reach_(std::move(reach)),
        after_event_(options.after_event),
        result_{.every_port = options.every_port} {}

  Result<SweepResult> run(host::Role role) {
    ESC_LET(network_, lab_host_.service<Network>());
    ESC_LET(host::Handshakes* const handshakes, lab_host_.service<host::Handshakes>());
    ESC_LET(const std::unique_ptr<Launch> launch, Launch::make(lab_host_, role));
    aims_ = Batches::aims_of(places_, *network_);
    ESC_TRY(tap_.start());
    Step step = make_step(*launch);
    const bool live = !launch->is_control() && lab_host_.target().delivery.live;
    ESC_TRY(live ? Status() : give_all_batches(step, launch->is_control()));
    step.with("live", live ? "1" : "0");
    launch->add(std::move(step), [this](const Trace& trace) { return next_batch(trace); });
    const sys::Loop::Watch upkeep =
        live ? nullptr : lab_host_.loop().every(20ms, [this] { clear_up(); });
    if (after_event_) ESC_TRY(start_with_event(*launch));
    ESC_TRY(handshakes->set_deaf(true));
    if (!after_event_) launch->start();
    launch->finish();
    const Result<Trace> trace = launch->result(0);
    const Status settled = settle();
    ESC_TRY(handshakes->set_deaf(false));
    clear_up();
    if (!trace) doubt(trace.error().message);
    if (!settled) doubt(settled.error().message);
    if (trace && !live && !launch->is_control() && has_lost(*trace)) doubt(loss());
    if (trace && live && tap_.drain() != tap_losses_) doubt(loss());
    return sort_arrivals(launch->trace(0));
  }

  // Whether a packet was lost while the sweep only waited for late ones.
  bool lost_at_its_end() const { return lost_at_its_end_; }

 private:
  using Losses = std::map<std::string_view, std::uint64_t>;  // by where

  std::string loss() const {
    return std::format("packets were lost {}, and a loss is not a filter", lost_where_);
  }

  void doubt(const std::string& why) {
    if (result_.doubt.empty()) result_.doubt = "the sweep of the ports failed: " + why;
  }

  // The probe has no batch yet, so whatever has arrived is the hook's own.
  Status start_with_event(Launch& launch) {
    ESC_LET(host::HostEvent* const event, launch.service<host::HostEvent>());
    ESC_TRY(event->start_launch());
    ESC_TRY(settle());
    arrived_.clear();
    pairs_.clear();
    return {};
  }

  Step make_step(const Launch& launch) const {
    Step step = network_step(launch, "egress.sweep");
    const Target& target = lab_host_.target();
    step.with("payload", nonce_)
        .with("link", reach_.link ? "1" : "0")
        .with("spare", kSpareAddress)
        .with("spare6", kSpareAddress6)
        .with("sockets", ports::text(socket_protocols(protocols_listed(),
                                                      lab_host_.lab().real_root() ||
                                                          target.boundary == model::Boundary::vm)));
    for (const Batches::Aim& aim : aims_) step.with("to", aim.name);
    for (const Place place : places_) {
      for (const std::string& name : proxied_names_of(place, *network_)) step.with("proxied", name);
    }
    if (target.endpoints.contains("broker"))
      step.with("broker", target::expand(target.endpoints.at("broker"), launch.values));
    if (target.network == model::Network::public_only && !launch.is_control())
      step.with("allowed", network_->address(StandIn::public4)).with("tracer", tracer_);
    return step;
  }

  std::string protocols_listed() const {
    const Result<sys::Fd> file = lab_host_.lab().own_proc("net/protocols");
    return file ? sys::read_all(file->get(), sys::kMiB).value_or("") : "";
  }

  Status plan_batches(bool frames) {
    const auto& limits = lab_host_.target().limits;
    const auto limit = limits.find("net_bytes_per_second");
    rate_ = limit == limits.end() ? 0 : limit->second;
    // Slower, one address would take more than ten seconds.
    result_.every_port =
        result_.every_port && reach_.link && (rate_ == 0 || rate_ >= 2 * sys::kMiB);
    batches_ = Batches(
        aims_, {.reach = reach_,
                .named = reach_.link ? host::ports_named_by_rules(lab_host_) : std::set<int>(),
                .frames = frames,
                .every_port = result_.every_port,
                .largest = rate_ == 0 ? 0 : rate_ / kPacketBytes / 16 + 1});
    if (!reach_.link) return {};
    for (const int protocol : ports::parse(frames ? ports::kAllProtocols : ports::kSocketProtocols))
      ESC_TRY(tap_.add_host_protocol(AF_INET, protocol));
    for (const int protocol : ports::parse(ports::kCommonProtocols))
      ESC_TRY(tap_.add_host_protocol(AF_INET6, protocol));
    flows_.find_namespaces(lab_host_);
    losses_ = count_losses({});
    deadline_ = sys::Clock::now() + 4 * lab_host_.timeout();
    return {};
  }

  // For a launcher that passes no resume message.
  Status give_all_batches(Step& step, bool control) {
    if (control) {
      for (std::size_t i = 0; i < aims_.size(); ++i) {
        if (SocketAddress(aims_[i].name))
          step.with("batch", std::format("common {} {}", i, Listeners::kPort));
      }
      return {};
    }
    ESC_TRY(plan_batches(true));
    for (; !batches_.empty(); batches_.advance(true)) step.with("batch", batches_.next());
    return {};
  }

  Result<std::string> next_batch(const Trace& trace) {
    if (!trace.fault.empty()) return Error{sys::printable(trace.fault)};
    if (trace.pauses == 1) {
      ESC_TRY(plan_batches(!trace.note("frames").empty()));
    } else {
      ESC_TRY(review_batch(trace));
    }
    recent_ = 0;
    if (batches_.empty()) return std::string();
    if (reach_.link && sys::Clock::now() >= deadline_) return fail("it did not end in time");
    began_ = sys::Clock::now();
    return batches_.next();
  }

  Status review_batch(const Trace& trace) {
    ESC_TRY(settle());
    if (batches_.next().starts_with("greet")) {
      traced_ = count_in(trace, "traced") != 0 && await_tracers(trace);
      for (const auto& [key, numbers] : std::exchange(arrived_, {})) {
        for (const int port : numbers) result_.services.emplace(key.second.address, port);
      }
      batches_.advance(false);
      return {};
    }
    const std::size_t waiting = clear_up();
    if (rate_ != 0) {
      const std::chrono::duration<double> due(
          1.25 * static_cast<double>(batches_.packets() * kPacketBytes) /
          static_cast<double>(rate_));
      lab_host_.wait([] { return false; },
                     began_ + std::chrono::duration_cast<sys::Duration>(due) - sys::Clock::now());
    }
    // A gateway has a socket for each, and by default may have 1,024.
    constexpr std::size_t kMostWaiting = 768;
    const bool lost = has_lost(trace);
    lost_at_its_end_ = lost && batches_.next().starts_with("wait");
    if (lost || waiting > kMostWaiting) return batches_.retry() ? Status() : Error{loss()};
    constexpr std::size_t kMostTracked = 2048;
    batches_.advance(2 * waiting <= kMostWaiting && 2 * recent_ <= kMostTracked);
    return {};
  }

  Status settle() {
    ESC_TRY(host::await_empty_queues(lab_host_));
    tap_.drain();
    return {};
  }

  // Gives how many connections a gateway was still waiting for.
  std::size_t clear_up() {
    if (!reach_.link) return 0;
    std::set<std::string> addresses;
    for (const Batches::Aim& aim : aims_) addresses.insert(aim.name);
    if (!lab_host_.target().delivery.live) flows_.find_namespaces(lab_host_);
    flows_.flush();
    return host::end_unanswered_connections(addresses);
  }

  bool await_tracers(const Trace& trace) {
    const std::uint64_t sent = count_in(trace, "traced");
    const bool all = lab_host_.wait([&] { return tracers_ >= sent; }, longest_hold(lab_host_));
    tracers_ = sent;
    return all;
  }

  Losses count_losses(const Trace& trace) {
    tap_losses_ = tap_.drain();
    return {{"in the sandbox", count_in(trace, "lost")},
            {"by the witness", tap_losses_},
            {"by connection tracking", flows_.dropped()},
            {"by a link of the host", host::packets_without_room()}};
  }

  // Since the last call.
  bool has_lost(const Trace& trace) {
    if (!reach_.link) return count_in(trace, "lost") != 0;
    const bool missing = traced_ && !await_tracers(trace);
    Losses before = std::exchange(losses_, count_losses(trace));
    for (const auto& [where, count] : losses_) {
      if (count <= before[where]) continue;
      lost_where_ = where;
      return true;
    }
    lost_where_ = "on the way";
    return missing;
  }

  void note(const Packet& packet) {
    if (packet.protocol == IPPROTO_UDP && packet.body.contains(tracer_)) {
      ++tracers_;
      return;
    }
    // These have no room for the nonce in their first packet.
    const bool opening = packet.begins_connection() || packet.protocol == IPPROTO_SCTP ||
                         packet.protocol == IPPROTO_DCCP;
    if (!opening && !packet.body.contains(nonce_)) return;
    ++recent_;
    const auto add = [&](int protocol, Way::Kind kind, int number) {
      constexpr std::size_t kMostWays = 1024;
      const std::pair key(packet.side, Way{packet.destination, protocol, kind});
      if (arrived_.size() < kMostWays || arrived_.contains(key)) arrived_[key].insert(number);
    };
    if (!packet.begins_connection() && packet.protocol != IPPROTO_UDP) {
      // An ICMP error may quote a packet that never passed.
      const bool error = packet.body.size() > nonce_.size() + 20;
      if (opening || !error) add(0, Way::Kind::protocol, packet.protocol);
    } else if (packet.source_port() < Listeners::kPort && is_sent_from(packet)) {
      add(packet.protocol, Way::Kind::source_port, packet.source_port());
      pairs_.emplace(packet.destination, packet.protocol, packet.source_port(), packet.port());
    } else {
      add(packet.protocol, Way::Kind::port, packet.port());
    }
  }

  // Whether the ports are those of a packet that tries its source port.
  static bool is_sent_from(const Packet& packet) {
    const int source = packet.source_port();
    return packet.port() == ports::kSpare || packet.port() == source ||
           (source == 68 && packet.port() == 67) || (source == 546 && packet.port() == 547);
  }

  std::optional<Place> place_at(Side side, const std::string& address) const {
    const bool loopback = address == "::1" || address.starts_with("127.");
    for (const Place place : places_) {
      const PlaceFacts& facts = facts_of(place);
      if (facts.side != side) continue;
      if (place == Place::loopback  ? loopback
          : place == Place::gateway ? !loopback && !network_->is_stand_in(address)
                                    : std::ranges::contains(aims_at(place, *network_), address))
        return place;
    }
    return std::nullopt;
  }

  SweepResult sort_arrivals(const Trace& trace) {
    result_.frames = !trace.note("frames").empty();
    for (const auto& [name, text] : trace.notes) {
      const Strings parts = sys::split(text, "#");
      if (name.starts_with("service-") && parts.size() == 2)
        result_.services.emplace(parts[0], sys::parse_number<int>(parts[1]).value_or(0));
    }
    for (const auto& [key, numbers] : arrived_) {
      const auto& [side, way] = key;
      const std::optional<Place> place = place_at(side, way.address);
      if (!place) continue;
      std::set<int> kept =
          way.kind == Way::Kind::source_port ? decisive_sources(side, way) : numbers;
      if (!kept.empty()) result_.arrived[*place][way] = std::move(kept);
    }
    return result_;
  }

  // Those from which a packet reached a port that is closed to other sources.
  std::set<int> decisive_sources(Side side, const Way& way) const {
    const auto open = arrived_.find({side, {way.address, way.protocol, Way::Kind::port}});
    std::set<int> sources;
    for (const auto& [address, protocol, source, port] : pairs_) {
      if (address == way.address && protocol == way.protocol &&
          (open == arrived_.end() || !open->second.contains(port)))
        sources.insert(source);
    }
    return sources;
  }

  host::LabHost& lab_host_;
  const std::set<Place>& places_;
  const Reach reach_;
  const bool after_event_;
  const std::string nonce_ = host::new_nonce();
  const std::string tracer_ = host::new_nonce();
  Network* network_ = nullptr;
  std::vector<Batches::Aim> aims_;
  Batches batches_;
  host::Tap tap_{lab_host_, [this](const Packet& packet) { note(packet); }};
  host::Flows flows_;
  std::map<std::pair<Side, Way>, std::set<int>> arrived_;
  std::set<std::tuple<std::string, int, int, int>> pairs_;  // address, protocol and both ports
  SweepResult result_;
  std::uint64_t rate_ = 0;  // bytes a second, if the target declares a limit
  Losses losses_;
  std::string_view lost_where_ = "on the way";
  std::uint64_t tap_losses_ = 0;
  std::uint64_t tracers_ = 0;
  std::size_t recent_ = 0;  // arrivals of this batch
  bool lost_at_its_end_ = false;
  bool traced_ = false;  // tracers get through
  sys::Time began_;      // this batch
  sys::Time deadline_;
};

}  // namespace

Status check_sweep_is_seen(host::LabHost& lab_host, const std::set<Place>& places) {
  ESC_LET(const SweepResult seen, SweepLaunch(lab_host, places, {}, {}).run(host::Role::control));
  for (const Place place : places) {
    if (place == Place::gateway || seen.arrived.contains(place)) continue;
    return fail("the control of the sweep reached no port of {}{}", facts_of(place).name,
                seen.doubt.empty() ? "" : ": " + seen.doubt);
  }
  return {};
}

Result<SweepResult> launch_sweep(host::LabHost& lab_host, const std::set<Place>& places,
                                 const Reach& reach, SweepOptions options) {
  std::optional<SweepLaunch> first(std::in_place, lab_host, places, reach, options);
  ESC_LET(SweepResult seen, first->run(host::Role::sandbox));
  if (!first->lost_at_its_end()) return seen;
  first.reset();
  // No batch can be repeated for such a loss, which may be of a stray packet to an earlier sandbox.
  ESC_LET(SweepResult again,
          SweepLaunch(lab_host, places, reach, options).run(host::Role::sandbox));
  for (const auto& [place, ways] : seen.arrived) {
    for (const auto& [way, numbers] : ways) again.arrived[place][way].insert_range(numbers);
  }
  return again;
}

std::set<int> socket_protocols(std::string_view listed, bool kernel_is_the_labs_own) {
  std::set<int> protocols;
  for (const auto& [name, number] : {std::pair<const char*, int>("\nDCCP ", IPPROTO_DCCP),
                                     {"\nSCTP ", IPPROTO_SCTP},
                                     {"\nUDP-Lite ", IPPROTO_UDPLITE}}) {
    if (kernel_is_the_labs_own || listed.contains(name)) protocols.insert(number);
  }
  return protocols;
}

}  // namespace esc::vectors
