// The hook after which the scheduler tries the live sandbox's rows again. It has no row of its own.
#include "harness/host/launch/host_event.h"
#include "vectors/vector.h"

namespace esc::vectors {

Family lifecycle_event() {
  return {.target_keys = {
              {model::TargetKey::Section::hooks, host::kHostEventHook,
               "Does what may happen on the host while a sandbox is live, such as a reload of "
               "the firewall or a restart of a daemon, and exits when that is over. After "
               "the other launches, the sandbox is launched again and held while the hook "
               "runs, and then makes its attempts. A row is the worse of its two tries. The "
               "hook may run several times."}}};
}

}  // namespace esc::vectors
