#include "harness/host/network/rules.h"

#include <algorithm>

namespace esc::host {

std::set<int> ports_named_in(std::string_view listing) {
  constexpr std::size_t kMostPorts = 256;
  std::set<int> ports;
  // A list of ports follows a word that ends in "port" or "ports", or is the body of a set.
  bool listed = false;
  for (const std::string& word : sys::split(listing, " \t\n,{}=!<>")) {
    const Strings ends = sys::split(word, "-:");
    const auto port_of = [](const std::string& text) {
      return sys::parse_number<std::uint16_t>(text).value_or(0);
    };
    if (!std::ranges::all_of(ends, port_of)) {
      listed = word.ends_with("port") || word.ends_with("ports") || word == "elements" ||
               (listed && (word == "." || word == "vmap" || word.contains(".")));
    } else if (listed && ends.size() <= 2 && ports.size() < kMostPorts) {
      for (const std::string& end : ends) ports.insert(port_of(end));
    }
  }
  return ports;
}

std::set<int> ports_named_by_rules(LabHost& lab_host) {
  // Where there are no legacy tables, to list them would have the kernel load their modules.
  const Result<Outcome> listed = lab_host.run(lab_host.command(
      {"sh", "-c",
       "nft -nn list ruleset; grep -qs . /proc/net/ip_tables_names && iptables-legacy-save"},
      User::root, lab_host.values()));
  return ports_named_in(listed ? listed->out : "");
}

}  // namespace esc::host
