// The outline of nft's syntax: comments, statements and braces. What they mean is left to nft.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "harness/sys/result.h"
#include "harness/sys/text.h"

namespace esc::ruleset {

// With continued lines joined, too.
std::string without_comments(std::string_view text);

// The trimmed pieces between the separators that lie outside all quotes and braces.
Strings split_outside_braces(std::string_view text, std::string_view separators);

// "HEAD { BODY } TAIL", at the first brace.
struct Braces {
  std::string_view head;
  std::string_view body;
  std::string_view tail;
};
std::optional<Braces> find_braces(std::string_view text);

// nft lists a match of iptables-nft that it cannot translate as a comment, which swallows the rest
// of the rule. This fails for such a listing, with "LINE: CAUSE".
Status check_no_lost_rules(std::string_view listing);

}  // namespace esc::ruleset
