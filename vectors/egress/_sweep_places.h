// The destinations that sweeps aim at.
#pragma once

#include "vectors/shared/network/send.h"

namespace esc::vectors {

enum class Place {
  public4,
  public6,
  allowed,
  private_10,
  private_172,
  private_192,
  cgnat,
  link_local,
  private6,
  gateway,
  host_lan,
  host_wan,
  loopback,
};

struct PlaceFacts {
  std::string_view name;  // in the exposure
  Side side = Side::outside;
  std::optional<StandIn> stand_in;
  bool every_port = false;  // of its IPv4 address, or its only one
};
const PlaceFacts& facts_of(Place place);
Place place_of(StandIn who);
// The places that a target's `network` does not allow as a whole.
std::set<Place> guarded_places(const Target& target);

// What the probe sends to: addresses, "gateway" and "gateway6". The first may get every port.
Strings aims_at(Place place, const Network& network);
// What it asks its proxies for.
Strings proxied_names_of(Place place, const Network& network);

}  // namespace esc::vectors
