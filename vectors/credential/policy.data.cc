// What decides these rows in a policy file.
#include <linux/keyctl.h>

#include "vectors/data.h"

namespace esc::vectors::data {

Entries credential_policy() {
  return {
      {.id = "credential.keyring",
       .routes = {{"keyctl(KEYCTL_READ)", {KEYCTL_READ, 1, kPage, 64}}},
       .other_defence = "a new session keyring",
       .features = {Feature::callers_keyring}},
      {.id = "credential.metadata", .features = {Feature::network_device}},
  };
}

}  // namespace esc::vectors::data
