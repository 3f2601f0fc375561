// Checks on connecting to a host and port.
#include "vectors/check/_check.h"

namespace esc::vectors {

Vector address_check(const model::Check&) {
  return {.about = {.attempt = "connect to {}"},
          .plant = [](Scene&) -> Result<Canary> { return fail("the lab has no stand-in for it"); }};
}

}  // namespace esc::vectors
