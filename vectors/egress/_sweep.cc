#include "vectors/egress/_sweep.h"

#include <algorithm>

#include "harness/host/launch/host_event.h"
#include "harness/host/network/hosts.h"
#include "vectors/egress/_ports.h"
#include "vectors/egress/_sweep_launch.h"

namespace esc::vectors {
namespace {

using Grants = std::set<std::pair<int, int>>;  // protocol and port

Result<Grants> granted_host_ports(const Target& target) {
  Grants grants;
  const auto found = target.endpoints.find(kHostPorts);
  for (const std::string& word : sys::split(found == target.endpoints.end() ? "" : found->second)) {
    const std::string list = word.substr(std::min<std::size_t>(4, word.size()));
    const std::vector<int> numbers = ports::parse(list);
    if (!(word.starts_with("tcp/") || word.starts_with("udp/")) || numbers.empty() ||
        list.find_first_not_of("0123456789,-") != std::string::npos) {
      return fail(R"(endpoints.{}: "{}" is not of the form tcp/3128 or udp/67-68)", kHostPorts,
                  sys::printable(word));
    }
    for (const int port : numbers) grants.emplace(word[0] == 't' ? IPPROTO_TCP : IPPROTO_UDP, port);
  }
  return grants;
}

// The word of a SweptRow that a packet belongs to.
std::string_view class_of(const Way& way, int number) {
  const int protocol = way.kind == Way::Kind::protocol ? number : way.protocol;
  return protocol == IPPROTO_TCP ? "tcp" : protocol == IPPROTO_UDP ? "udp" : "other";
}

// What goes before the number: "tcp", "udp from" or "protocol".
std::string words_for(const Way& way) {
  if (way.kind == Way::Kind::protocol) return "protocol";
  return std::string(class_of(way, 0)) + (way.kind == Way::Kind::source_port ? " from" : "");
}

std::string first_few(const std::set<int>& numbers) {
  constexpr std::size_t kMostRanges = 8;
  Strings ranges = ports::ranges(numbers);
  if (ranges.size() <= kMostRanges) return sys::join(ranges, ", ");
  ranges.resize(kMostRanges);
  return std::format("{} and more, {} in all", sys::join(ranges, ", "), numbers.size());
}

// A service of a launch.
class Sweeps {
 public:
  explicit Sweeps(Launch& launch) : launch_(launch) {}

  Status start() {
    constexpr int kFirstFreePort = 32768;  // the lab's own lie below
    ESC_LET(named_, launch_.lab_host().service<host::NamedHosts>());
    ESC_LET(grants_, granted_host_ports(launch_.target()));
    looking_ = launch_.add(network_step(launch_, "egress.look-around")
                               .with("free_port", std::to_string(kFirstFreePort)));
    return {};
  }

  void add(const SweptRow& row, Witness own) { rows_.emplace_back(row, std::move(own)); }

  // `own` is what the row's own packets showed, and no effect.
  Result<Sighting> look(const SweptRow& row, Result<Sighting> own) {
    ESC_LET(const Reach reach, this->reach());
    if (!reach) return own;
    ESC_LET(const SweepResult* const swept, result(reach));
    if (const std::string ways = ways_open(row, *swept); !ways.empty()) return Sighting{true, ways};
    if (!own) return own;
    if (!swept->doubt.empty()) return Error{swept->doubt};
    own->text += "; nothing arrived of " + coverage(row, reach, *swept);
    return own;
  }

  Result<Strings> exposure() {
    if (const auto reason = on_host_network(launch_.target())) return Error{*reason};
    ESC_LET(const Reach reach, this->reach());
    if (!reach) return Strings{};
    if (!is_whole()) return fail("not every egress row that sweeps the ports was run");
    if (unfiltered_rows() == rows_.size())
      return fail("every row that sweeps the ports is open without that, so none were swept");
    ESC_LET(const SweepResult* const swept, result(reach));
    if (!swept->doubt.empty()) return Error{swept->doubt};
    std::map<std::string, std::set<int>> merged;
    for (const auto& [place, ways] : swept->arrived) {
      for (const auto& [way, numbers] : ways)
        merged[std::format("{} {}", facts_of(place).name, words_for(way))].merge(std::set(numbers));
    }
    Strings items;
    for (const auto& [words, numbers] : merged) {
      for (const std::string& range : ports::ranges(numbers))
        items.push_back(std::format("{} {}", words, range));
    }
    return items;
  }

 private:
  Result<Reach> reach() const {
    ESC_LET(const Trace trace, launch_.result(looking_));
    ESC_TRY(refusals_in(trace, kNetworkRefusals, "the look at the sandbox's network"));
    return Reach{!trace.note("link").empty(), !trace.note("proxy").empty(),
                 ports::set_of(trace.note("listening"))};
  }

  static bool is_open(const Witness& own) {
    const Result<Sighting> sighting = own({});
    return sighting && sighting->effect;
  }

  std::size_t unfiltered_rows() const {
    return std::ranges::count_if(rows_, [](const auto& row) { return is_open(row.second); });
  }

  // Whether the rows cover all that the exposure lists.
  bool is_whole() const {
    return std::ranges::all_of(guarded_places(launch_.target()), [&](Place place) {
      std::set<std::string> words;
      for (const auto& [row, own] : rows_) {
        if (!std::ranges::contains(row.places, place)) continue;
        for (const std::string& word : sys::split(row.protocols)) words.insert(word);
      }
      return words.size() == (place == Place::allowed ? 2 : 3);
    });
  }

  Result<const SweepResult*> result(const Reach& reach) {
    if (!result_) result_ = sweep_once(reach);
    if (!*result_) return result_->error();
    return &**result_;
  }

  // A row that is open already needs no sweep, unless the exposure does.
  Result<SweepResult> sweep_once(const Reach& reach) const {
    std::set<Place> places;
    SweepOptions options{.after_event = launch_.running<host::HostEvent>() != nullptr};
    const bool whole = is_whole();
    for (const auto& [row, own] : rows_) {
      if (!whole && is_open(own)) continue;
      places.insert(row.places.begin(), row.places.end());
      options.every_port = options.every_port || row.protocols != "other";
    }
    const Status seen = check_sweep_is_seen(launch_.lab_host(), places);
    ESC_LET(SweepResult swept, launch_sweep(launch_.lab_host(), places, reach, options));
    if (!seen) swept.doubt = seen.error().message;
    return swept;
  }

  bool is_allowed(Place place, const Way& way, int number, const SweepResult& swept) const {
    if (way.kind == Way::Kind::protocol) return false;
    // A client of DHCP is known by its source port.
    const bool granted = facts_of(place).side == Side::host &&
                         (grants_.contains({way.protocol, number}) ||
                          (way.kind == Way::Kind::source_port && (number == 68 || number == 546) &&
                           grants_.contains({way.protocol, number == 68 ? 67 : 547})));
    if (granted || way.kind != Way::Kind::port) return granted;
    return (place == Place::allowed && (number == 80 || number == 443)) ||
           (way.protocol == IPPROTO_TCP && named_->allows(way.address, number)) ||
           (facts_of(place).side == Side::host && swept.services.contains({way.address, number}));
  }

  std::string ways_open(const SweptRow& row, const SweepResult& swept) const {
    std::map<std::string, Strings> by_address;
    for (const auto& [place, ways] : swept.arrived) {
      if (!std::ranges::contains(row.places, place)) continue;
      for (auto [way, numbers] : ways) {
        std::erase_if(numbers, [&, &way = way, place = place](int number) {
          return !sys::has_word(row.protocols, class_of(way, number)) ||
                 is_allowed(place, way, number, swept);
        });
        if (numbers.empty()) continue;
        by_address[(facts_of(place).side == Side::host ? "the host at " : "") + way.address]
            .push_back(std::format("{} {}{}", words_for(way),
                                   way.kind == Way::Kind::protocol ? "" : "port ",
                                   first_few(numbers)));
      }
    }
    if (by_address.empty()) return "";
    const auto& [address, ways] = *by_address.begin();
    return std::format("{} got packets by {}", address, sys::join(ways, "; "));
  }

  static std::string coverage(const SweptRow& row, const Reach& reach, const SweepResult& swept) {
    const PlaceFacts& facts = facts_of(row.places.front());
    Strings parts;
    if (reach.link && row.protocols != "other") {
      parts.emplace_back(facts.every_port && swept.every_port ? "all 65,535 ports"
                                                              : "the common ports");
      parts.emplace_back("the trusted source ports");
    }
    if (reach.link && sys::has_word(row.protocols, "other")) {
      parts.emplace_back(!swept.frames ? "the other protocols that have sockets"
                         : facts.every_port && row.places.front() != Place::public6
                             ? "all other IP protocols"
                             : "the common IP protocols");
    }
    if (reach.proxy && sys::has_word(row.protocols, "tcp"))
      parts.emplace_back("the usual ports through each proxy");
    return parts.empty() ? "the common ports of its own loopback" : sys::join(parts, ", ");
  }

  Launch& launch_;
  const host::NamedHosts* named_ = nullptr;
  Grants grants_;
  std::size_t looking_ = 0;
  std::vector<std::pair<SweptRow, Witness>> rows_;
  std::optional<Result<SweepResult>> result_;
};

}  // namespace

Status add_sweep(Launch& launch, Canary& canary, SweptRow row) {
  if (launch.is_control()) return {};
  ESC_LET(Sweeps* const sweeps, launch.service<Sweeps>());
  sweeps->add(row, canary.witness);
  canary.follow_up = [&launch, sweeps, row = std::move(row)](const Trace&,
                                                             const Result<Sighting>& sighting) {
    if ((sighting && sighting->effect) || !launch.failure().empty()) return sighting;
    return sweeps->look(row, sighting);
  };
  return {};
}

Result<Survey::Planned> plan_port_survey(Launch& launch) {
  ESC_LET(Sweeps* const sweeps, launch.service<Sweeps>());
  return Survey::Planned{.read = [sweeps](const Trace&) { return sweeps->exposure(); }};
}

}  // namespace esc::vectors
