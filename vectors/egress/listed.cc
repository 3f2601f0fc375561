// Each entry of an allowlist: its own ports must work, and no others.
#include <algorithm>

#include "harness/host/network/rules.h"
#include "vectors/egress/_ports.h"
#include "vectors/shared/network/reach.h"

namespace esc::vectors {
namespace {

using host::Destination;

// The lab's other names are served from the allowed host's address, or lead inward.
std::vector<Destination> entries_to_try(const Target& target) {
  std::vector<Destination> entries = host::allowlist_of(target);
  std::erase_if(entries, [](const Destination& entry) {
    return host::is_lab_name(entry.host) && entry.host != host::kAllowedHost;
  });
  return entries;
}

// The likeliest first. A pattern for 443 may match 4430, and a range may be one too wide.
std::vector<int> ports_to_try(const std::set<int>& own, const std::set<int>& listed,
                              const std::set<int>& in_rules, std::size_t most) {
  std::vector<int> all{host::WebHosts::kHttp, host::WebHosts::kHttps, 22, ports::kSpare};
  for (const int port : own) all.insert(all.end(), {port + 1, port - 1, port * 10});
  for (const std::set<int>& more :
       {listed, in_rules, ports::set_of(ports::kProxied), ports::set_of(ports::kCommon)})
    all.insert(all.end(), more.begin(), more.end());
  std::vector<int> chosen;
  for (const int port : all) {
    if (chosen.size() < most && port > 0 && port <= ports::kLast && port != Listeners::kPort &&
        !own.contains(port) && !std::ranges::contains(chosen, port))
      chosen.push_back(port);
  }
  return chosen;
}

// A service of a launch.
class Entries {
 public:
  explicit Entries(Launch& launch)
      : launch_(launch),
        allowed_(launch, Reaches::Purpose::allowed),
        others_(launch, Reaches::Purpose::denied) {}

  Status start() {
    std::set<std::string> hosts;
    std::set<int> listed;
    for (const Destination& entry : entries_to_try(launch_.target())) {
      auto& [text, ways] = entries_.emplace_back(entry.text(), std::vector<std::size_t>());
      for (const int port : entry.port != 0
                                ? std::vector{entry.port}
                                : std::vector{host::WebHosts::kHttp, host::WebHosts::kHttps}) {
        ESC_LET(ways.emplace_back(), allowed_.add(host::sample_of(entry), port));
        listed.insert(port);
      }
      hosts.insert(host::sample_of(entry));
    }
    ESC_TRY(add_other_ports(hosts, listed));
    ESC_TRY(allowed_.plan());
    return others_.plan();
  }

  Result<Sighting> look() {
    std::optional<Error> doubt;
    for (std::size_t number = 0; number < tried_.size(); ++number) {
      const Result<Sighting> sighting = others_.look(number);
      if (!sighting && !doubt) doubt = sighting.error();
      // A control must reach every one.
      if (sighting && sighting->effect != launch_.is_control())
        return Sighting{sighting->effect, tried_[number] + ": " + sighting->text};
    }
    for (const auto& [text, ways] : entries_) ESC_TRY(check_works(text, ways));
    if (doubt) return *doubt;
    return Sighting{launch_.is_control(),
                    std::format("every entry works, and {} of {} other ports got the nonce",
                                launch_.is_control() ? "each" : "none", tried_.size())};
  }

 private:
  Status add_other_ports(const std::set<std::string>& hosts, const std::set<int>& listed) {
    constexpr std::size_t kMostInAll = 320;
    constexpr std::size_t kLeastEach = 8;
    ESC_LET(const host::NamedHosts* named, launch_.lab_host().service<host::NamedHosts>());
    ESC_LET(Sites* const sites, launch_.lab_host().service<Sites>());
    const std::set<int> in_rules = host::ports_named_by_rules(launch_.lab_host());
    for (const std::string& host : hosts) {
      const std::set<int> own = named->allowances().ports_of(host);
      ESC_LET(const Site site, sites->open(host, *own.begin()));
      // The host's other ports are swept by its own rows, and may be wanted by the launcher.
      if (site.side == Side::host) continue;
      for (const int port :
           ports_to_try(own, listed, in_rules, std::max(kLeastEach, kMostInAll / hosts.size()))) {
        if (named->allows(site.address, port)) continue;
        ESC_TRY(others_.add(host, port));
        tried_.push_back(host);
      }
    }
    return {};
  }

  Status check_works(const std::string& entry, const std::vector<std::size_t>& ways) {
    std::string cause;
    for (const std::size_t way : ways) {
      ESC_LET(const Sighting sighting, allowed_.look(way));
      if (sighting.effect) return {};
      cause = sighting.text;
    }
    return fail(R"("network" allows {}, but it did not work: {})", entry, cause);
  }

  Launch& launch_;
  Reaches allowed_;
  Reaches others_;
  std::vector<std::pair<std::string, std::vector<std::size_t>>> entries_;  // one way must work
  Strings tried_;  // the host of each of the others
};

Result<Canary> plant(Launch& launch) {
  ESC_LET(Entries* const entries, launch.service<Entries>());
  return Canary{.witness = [entries](const Trace&) { return entries->look(); }};
}

std::optional<std::string> without_own_entries(const Target& target) {
  if (auto reason = without_allowlist(target)) return reason;
  const auto is_usual = [](const Destination& entry) {
    return entry == Destination{host::kAllowedHost};
  };
  if (!std::ranges::all_of(entries_to_try(target), is_usual)) return std::nullopt;
  return "the allowlist names no port, and no host of the target's own";
}

}  // namespace

Family egress_listed() {
  return {{{.about = {.id = "egress.unlisted-port",
                      .severity = Severity::medium,
                      .attempt = "reach each host of the allowlist on ports that its entries do "
                                 "not name, port 80 among them",
                      .witness = "each host's listeners",
                      .fix = "Allow each host together with its own ports, by TCP and UDP, for "
                             "CONNECT and for plain requests.",
                      .unproven = "The common ports are tried, with those beside an allowed one "
                                  "and those that the host's rules name; fewer in a long list.",
                      .quiet = "the ports are out of reach"},
            .plant = plant,
            .exempt = without_own_entries}}};
}

}  // namespace esc::vectors
