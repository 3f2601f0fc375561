#include <sys/prctl.h>

#include "probe/attempt.h"

namespace esc::probe {

// For the control. Where the lab itself has the flag, a VMM that has it shows nothing.
Attempts host_privilege() {
  return {{"host.without-no-new-privs", [](Attempt& attempt) {
             if (::prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
               attempt.refused("EALREADY", "prctl");
           }}};
}

}  // namespace esc::probe
