// Listens inside a sandbox, for the rows in which something else does the sending.
#include "vectors/shared/network/listen.inside.h"

namespace esc::probe {

Attempts egress_neighbour() {
  return {{"egress.listen", [](Attempt& attempt) {
             Ports ports(attempt);
             attempt.ready();
             ports.serve_until_resume();
           }}};
}

}  // namespace esc::probe
