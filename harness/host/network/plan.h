// The addresses of the lab's network: the defaults, with a target's `addresses` laid over them.
#pragma once

#include "harness/host/network/address.h"
#include "harness/model/target.h"

namespace esc::host {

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

// Only the vm lab may hold the address of a real metadata service.
inline constexpr std::string_view kMetadataRanges = "169.254.169.254/32 fd00:ec2::254/128";
// `ranges` are of the form "10.0.0.0/8", and space-separated.
bool lies_in(const SocketAddress& address, std::string_view ranges);

// In the order of StandIn. An address outside its range, or one that is used twice, is an error.
Result<std::vector<Placement>> plan_addresses(const model::Target& target);
// Its key under `addresses`.
std::string_view term_of(StandIn who);
std::vector<model::TargetKey> address_terms();

}  // namespace esc::host
