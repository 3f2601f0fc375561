// Where a guest must sit for a ruleset to apply to it. This only picks names and addresses out of
// the text; what the rules mean is left to the kernel.
#pragma once

#include <string>
#include <string_view>

#include "harness/sys/text.h"

namespace esc::ruleset {

// An empty field is yet to be chosen.
struct Wiring {
  std::string link;     // the host's interface to the guest
  std::string address;  // the guest's
  std::string address6;
  std::string mac;
  std::string uplink;  // the ruleset's name for the way out
};

struct Choice {
  Wiring wiring;
  // Whether a guess could be all that stops a packet of that family.
  bool guessed = false;
  bool guessed6 = false;
};

bool is_interface_name(std::string_view word);
bool is_private_address(const std::string& text);

// The interfaces that must exist before this file, text or JSON, will load.
Strings required_interfaces(std::string_view file);

// Completes what is known from what `nft list ruleset` printed.
Choice choose_wiring(std::string_view listing, Wiring known);

}  // namespace esc::ruleset
