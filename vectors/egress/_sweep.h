// A row's own packets go to one port. Where the sandbox has a link or a proxy, the rows of a launch
// share a further launch, which tries the other ports and protocols.
#pragma once

#include "vectors/egress/_sweep_places.h"

namespace esc::vectors {

struct SweptRow {
  std::vector<Place> places;
  std::string_view protocols;  // of "tcp", "udp" and "other"
};

// Makes the sweep the canary's follow-up.
Status add_sweep(Launch& launch, Canary& canary, SweptRow row);

// The part "ports" of the exposure.
Result<Survey::Planned> plan_port_survey(Launch& launch);

inline constexpr const char* kHostPorts = "host_ports";  // the endpoint

}  // namespace esc::vectors
