// An nftables or iptables ruleset, tried with real packets: it becomes the host's firewall in a
// lab, and the probe sends to the lab's stand-ins from a namespace behind it.
#pragma once

#include <vector>

#include "harness/model/report.h"
#include "harness/model/target.h"
#include "harness/ruleset/wiring.h"
#include "harness/sys/result.h"

namespace esc::ruleset {

struct File {
  std::string name;  // as the user gave it
  std::string text;
};

struct Trial {
  std::vector<File> files;
  const model::Target* target =
      nullptr;  // for its `addresses`, and the ruleset that `setup` leaves
  model::Network network = model::Network::public_only;
  Wiring wiring;
};

// Fills the report's not-run rows that a firewall decides. A ruleset that does not load is an
// error; any other failure, such as no lab, is one of the report's problems.
Status try_ruleset(const Trial& trial, model::Report& report);

}  // namespace esc::ruleset
