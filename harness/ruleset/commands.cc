#include "harness/ruleset/commands.h"

#include <format>

#include "harness/sys/digest.h"

namespace esc::ruleset {

std::string_view set_type(std::string_view protocol, std::string_view field) {
  if (sys::has_word("sport dport", field)) return "inet_service";
  if (!sys::has_word("saddr daddr", field)) return "";
  if (protocol == "ip") return "ipv4_addr";
  return protocol == "ip6" ? "ipv6_addr" : "";
}

std::string new_set_name() { return "escapement_" + sys::random_hex(6); }

bool is_json(std::string_view ruleset) { return sys::trim(ruleset).starts_with('{'); }

Result<Strings> split_into_commands(std::string_view ruleset) {
  return is_json(ruleset) ? split_json(ruleset) : split_text(ruleset);
}

std::string join_commands(std::span<const std::string> commands, bool json) {
  const std::string list = sys::join({commands.begin(), commands.end()}, json ? "," : "\n");
  return json ? std::format(R"({{"nftables": [{}]}})", list) : list + "\n";
}

}  // namespace esc::ruleset
