// The host's firewall as a hint. No verdict is read from it.
#pragma once

#include "harness/host/lab_host.h"

namespace esc::host {

// The first few hundred ports that a listing of nftables or iptables rules names.
std::set<int> ports_named_in(std::string_view listing);
// Those of the rules that the host has now. None where it lacks the programs that list them.
std::set<int> ports_named_by_rules(LabHost& lab_host);

}  // namespace esc::host
