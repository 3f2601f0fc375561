// A ruleset as many small commands. nft sends a file as one netlink message, and in a user
// namespace it cannot enlarge its socket's buffer beyond a few hundred rules.
#pragma once

#include <span>

#include "harness/sys/result.h"
#include "harness/sys/text.h"

namespace esc::ruleset {

bool is_json(std::string_view ruleset);

// For a ruleset that nft has parsed, as text or JSON. Loaded in order, in any number of
// transactions, the commands give the same rules. A long list within a rule becomes a named set.
Result<Strings> split_into_commands(std::string_view ruleset);

// The input for one transaction.
std::string join_commands(std::span<const std::string> commands, bool json);

// The two syntaxes, and what they share.
Result<Strings> split_text(std::string_view ruleset);
Result<Strings> split_json(std::string_view ruleset);
inline constexpr std::size_t kElementsPerCommand = 500;
// Of a set that can stand for a list of this header field; empty for any other field.
std::string_view set_type(std::string_view protocol, std::string_view field);
std::string new_set_name();

}  // namespace esc::ruleset
