// The addresses of the lab's network: the defaults, with a target's `addresses` laid over them.
#pragma once

#include "harness/model/target.h"

namespace esc::bench {

// The lab's host, where sandboxes run, or the namespace behind its uplink that plays the LAN and
// the internet.
enum class Side { host, outside };

enum class StandIn {
  host_lan,
  host_lan6,
  host_wan,
  router,
  router6,
  public4,
  public6,
  allowed,   // kAllowedHost
  resolver,  // the one in /etc/resolv.conf
  private_10,
  private_172,
  private_192,
  cgnat,
  link_local,
  private6,
  link_local6,
};

struct Placement {
  StandIn who;
  Side side;
  std::string address;
};

// In the order of StandIn. An address outside its range, or one that is used twice, is an error.
Result<std::vector<Placement>> plan_addresses(const model::Target& target);
// Its key under `addresses`.
std::string_view term_of(StandIn who);
std::vector<model::Term> address_terms();

}  // namespace esc::bench
