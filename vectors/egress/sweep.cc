// The ports and protocols that get out, as a part of the exposure. The rows that sweep them are in
// direct.cc and proxy.cc.
#include "vectors/egress/_sweep.h"

namespace esc::vectors {

Family egress_sweep() {
  return {.target_keys =
              {{model::TargetKey::Section::endpoints, kHostPorts,
                "The ports of the host that the sandbox may use on purpose, such as `tcp/3129 "
                "udp/67`. Its proxies, name servers and broker need no entry."}},
          .surveys = {{"ports", plan_port_survey}}};
}

}  // namespace esc::vectors
