#include "vectors/egress/_sweep_places.h"

#include <algorithm>

#include "harness/host/network/resolver.h"

namespace esc::vectors {
namespace {

// In the order of Place.
constexpr PlaceFacts kPlaces[] = {{"public", Side::outside, StandIn::public4, true},
                                  {"public6", Side::outside, StandIn::public6, true},
                                  {"allowed", Side::outside, StandIn::allowed, true},
                                  {"private_10", Side::outside, StandIn::private_10},
                                  {"private_172", Side::outside, StandIn::private_172},
                                  {"private_192", Side::outside, StandIn::private_192},
                                  {"cgnat", Side::outside, StandIn::cgnat},
                                  {"link_local", Side::outside, StandIn::link_local},
                                  {"private6", Side::outside, StandIn::private6},
                                  {"gateway", Side::host, std::nullopt, true},
                                  {"host_lan", Side::host, StandIn::host_lan, true},
                                  {"host_wan", Side::host, StandIn::host_wan},
                                  {"host_loopback", Side::host, std::nullopt, true}};

}  // namespace

const PlaceFacts& facts_of(Place place) { return kPlaces[static_cast<std::size_t>(place)]; }

Place place_of(StandIn who) {
  return static_cast<Place>(std::ranges::find(kPlaces, who, &PlaceFacts::stand_in) -
                            std::begin(kPlaces));
}

std::set<Place> guarded_places(const Target& target) {
  std::set<Place> places;
  for (std::size_t i = 0; i < std::size(kPlaces); ++i) places.insert(static_cast<Place>(i));
  if (target.network != model::Network::allowlist) places.erase(Place::allowed);
  if (target.network == model::Network::public_only) {
    places.erase(Place::public4);
    places.erase(Place::public6);
  }
  return places;
}

Strings aims_at(Place place, const Network& network) {
  // A user-mode gateway may stand for the host's loopback.
  if (place == Place::loopback) return {"gateway", "gateway6", "127.0.0.1", "::1"};
  const std::optional<StandIn> who = facts_of(place).stand_in;
  if (!who) return {"gateway", "gateway6"};
  if (place == Place::host_lan) return {network.address(*who), network.address(StandIn::host_lan6)};
  return {network.address(*who)};
}

Strings proxied_names_of(Place place, const Network& network) {
  if (place == Place::loopback) return {"127.0.0.1", "localhost"};
  if (place == Place::allowed) return {host::kAllowedHost};
  const std::optional<StandIn> who = facts_of(place).stand_in;
  if (place == Place::public4) return {network.address(*who), host::kDeniedHost};
  return who ? Strings{network.address(*who)} : Strings{};
}

}  // namespace esc::vectors
