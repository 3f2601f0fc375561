// What decides these rows in a policy file.

#include "vectors/data.h"

namespace esc::vectors::data {

Entries lifecycle_policy() {
  return {
      {.id = "lifecycle.entropy-reuse", .features = {Feature::unseeded_resume}},
  };
}

}  // namespace esc::vectors::data
