#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "harness/ruleset/commands.h"
#include "harness/ruleset/iptables.h"
#include "harness/ruleset/statements.h"
#include "harness/ruleset/wiring.h"

// What is picked out of a ruleset becomes an argument of `ip`.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace esc::ruleset;
  const std::string text(data, data + size);
  const Wiring wiring = choose_wiring(text, {}).wiring;
  esc::Strings links = required_interfaces(text);
  links.push_back(wiring.link);
  if (!std::ranges::all_of(links, is_interface_name) || !is_private_address(wiring.address) ||
      !is_private_address(wiring.address6)) {
    std::abort();
  }
  std::ignore = check_no_lost_rules(text);
  std::ignore = split_into_commands(text);
  if (auto tables = split_tables(text)) {
    std::ignore = rename_uplink(*tables, {.link = "tap0", .uplink = "eth0"}, "uplink");
  }
  return 0;
}
