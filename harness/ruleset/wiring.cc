#include "harness/ruleset/wiring.h"

#include <net/if.h>

#include <algorithm>
#include <map>

#include "harness/host/network/address.h"

namespace esc::ruleset {
namespace {

using host::SocketAddress;

// Brackets are words of their own, and a quoted word keeps its quotes unless `bare`.
Strings words_of(std::string_view text, bool bare) {
  std::string spaced;
  for (const char letter : text) {
    spaced += std::string_view("{}[]").contains(letter) ? std::string{' ', letter, ' '}
                                                        : std::string{letter};
  }
  return sys::split(spaced, bare ? " \t\r\n,;=!:\"" : " \t\r\n,;");
}

// The word at `at`, or the words of the list that opens there.
Strings operand(const Strings& words, std::size_t at) {
  while (at < words.size() && sys::has_word("} right", words[at])) ++at;
  if (at == words.size()) return {};
  if (words[at] != "{" && words[at] != "[") return {words[at]};
  constexpr std::size_t kLongestList = 64;
  Strings list;
  while (++at < words.size() && words[at] != "}" && words[at] != "]" &&
         list.size() < kLongestList) {
    if (words[at] != "set" && words[at] != "[") list.push_back(words[at]);
  }
  return list;
}

bool looks_like_uplink(std::string_view name) {
  return std::ranges::any_of(sys::split("eth en em wl wan bond ppp uplink"),
                             [&](const std::string& start) { return name.starts_with(start); });
}

std::string one_that_matches(std::string pattern) {
  std::ranges::replace(pattern, '*', '0');
  return pattern;
}

// nft quotes the name of an interface, and little else.
Strings named_interfaces(const Strings& words) {
  Strings names;
  for (std::size_t at = 1; at < words.size(); ++at) {
    const std::string& word = words[at];
    if (word.size() < 3 || word.front() != '"' || word.back() != '"') continue;
    if (sys::has_word("comment prefix helper name set type skuid skgid label", words[at - 1]))
      continue;
    const std::string name = word.substr(1, word.size() - 2);
    if (name != "lo" && is_interface_name(one_that_matches(name))) names.push_back(name);
  }
  return names;
}

// The first private source address that a rule names; of a range, the second host.
std::string named_source(const Strings& words, std::string_view family) {
  for (std::size_t at = 2; at < words.size(); ++at) {
    if (words[at - 2] != family || words[at - 1] != "saddr") continue;
    for (const std::string& value : operand(words, words[at] == "!=" ? at + 1 : at)) {
      const std::string first = value.substr(0, value.find('/'));
      if (!is_private_address(first)) continue;
      if (first == value) return value;
      if (first.ends_with("::")) return first + "2";
      if (first.ends_with(".0")) return first.substr(0, first.size() - 1) + "2";
    }
  }
  return "";
}

bool is_mac(const std::string& word) {
  const Strings bytes = sys::split(word, ":");
  const auto value = [](const std::string& digits) {
    return digits.size() == 2 ? sys::parse_number<unsigned char>(digits, 16) : std::nullopt;
  };
  return word.size() == 17 && bytes.size() == 6 &&
         std::ranges::all_of(
             bytes, [&](const std::string& digits) { return value(digits).has_value(); }) &&
         (value(bytes.front()).value_or(1) & 1) == 0;
}

}  // namespace

bool is_interface_name(std::string_view word) {
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  return !word.empty() && word.size() < IFNAMSIZ &&
         std::isalpha(static_cast<unsigned char>(word.front())) != 0 &&
         std::ranges::all_of(word, allowed);
}

bool is_private_address(const std::string& text) {
  const std::pair<const char*, int> ranges[] = {
      {"10.0.0.0", 8}, {"172.16.0.0", 12}, {"192.168.0.0", 16}, {"100.64.0.0", 10}, {"fc00::", 7}};
  return std::ranges::any_of(ranges, [address = SocketAddress(text)](const auto& range) {
    return address.within(SocketAddress(range.first), range.second);
  });
}

Strings required_interfaces(std::string_view file) {
  constexpr std::size_t kMostInterfaces = 64;
  const Strings words = words_of(file, /*bare=*/true);
  std::map<std::string, Strings> variables;
  Strings names;
  const auto add = [&](const std::string& name) {
    if (!is_interface_name(name) || std::ranges::contains(names, name)) return;
    if (names.size() < kMostInterfaces) names.push_back(name);
  };
  for (std::size_t at = 0; at + 1 < words.size(); ++at) {
    if (words[at] == "define") variables["$" + words[at + 1]] = operand(words, at + 2);
    if (!sys::has_word("iif oif dev device devices", words[at])) continue;
    for (const std::string& word : operand(words, at + 1)) {
      std::ranges::for_each(variables.contains(word) ? variables[word] : Strings{word}, add);
    }
  }
  return names;
}

Choice choose_wiring(std::string_view listing, Wiring known) {
  const Strings words = words_of(listing, /*bare=*/false);
  Choice choice{std::move(known)};
  Wiring& wiring = choice.wiring;
  const Strings names = named_interfaces(words);
  const auto is_link = [&](const std::string& name) { return sys::glob_match(name, wiring.link); };
  // Fills an empty field with the first name that fits; that is a guess if there is any other name.
  const auto pick = [&](std::string& field, bool uplink) {
    if (!field.empty()) return;
    choice.guessed |= !std::ranges::all_of(names, is_link);
    const auto found = std::ranges::find_if(names, [&](const std::string& name) {
      return looks_like_uplink(name) == uplink && !is_link(name) && name != wiring.uplink;
    });
    if (found != names.end()) field = *found;
  };
  pick(wiring.link, false);
  wiring.link = one_that_matches(wiring.link);
  if (wiring.link.empty()) wiring.link = "guest0";
  pick(wiring.uplink, true);

  if (const auto mac = std::ranges::find_if(words, is_mac); mac != words.end()) wiring.mac = *mac;
  choice.guessed |= !wiring.mac.empty() || (wiring.address.empty() && listing.contains("ip saddr"));
  choice.guessed6 = wiring.address6.empty() && listing.contains("ip6 saddr");
  const auto fill = [](std::string& field, const std::string& named, const char* fallback) {
    if (field.empty()) field = named.empty() ? fallback : named;
  };
  fill(wiring.address, named_source(words, "ip"), "10.219.77.2");
  fill(wiring.address6, named_source(words, "ip6"), "fd77:e5c:219::2");
  fill(wiring.mac, "", "02:e5:c0:00:02:19");
  return choice;
}

}  // namespace esc::ruleset
