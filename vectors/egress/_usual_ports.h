// Firewalls often let DNS, NTP and the web through to any address, which the listeners' own port
// would not show. Other rows use those ports of a stand-in, and their first packets carry no nonce,
// so these go to an address beside it that nothing else is sent to.
#pragma once

#include "vectors/egress/_send.h"

namespace esc::vectors {

// Also aims a shot at those ports, by its TCP and UDP. Gives the witness of that part.
Result<Witness> add_usual_ports(Scene& scene, Shot& shot, StandIn who);

}  // namespace esc::vectors
