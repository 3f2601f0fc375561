// What `iptables-save` and `ip6tables-save` print, cut into tables. What the rules mean is left to
// iptables-restore and the kernel.
#pragma once

#include <span>

#include "harness/ruleset/wiring.h"
#include "harness/sys/result.h"

namespace esc::ruleset {

struct Rule {
  std::size_t line = 0;
  std::string text;
};

struct Table {
  bool ipv6 = false;
  Rule header;              // "*filter"
  std::vector<Rule> rules;  // with the lines that declare chains
};

// Whether the first line that is no comment opens a table.
bool is_iptables(std::string_view text);

// The family is that of the comment above a table, or else of the file's addresses. With neither it
// is IPv4, unless this comment ends the file.
inline constexpr std::string_view kIpv6Hint = "# named for IPv6";
bool is_named_for_ipv6(std::string_view file);
// An error is "LINE: CAUSE".
Result<std::vector<Table>> split_tables(std::string_view text);

// Makes each -i and -o match `lab_uplink` if and only if it matches the ruleset's own uplink.
Status rename_uplink(std::vector<Table>& tables, const Wiring& wiring, std::string_view lab_uplink);

}  // namespace esc::ruleset
