// The capability sets that each row looks at.

#include "harness/wire/capabilities.h"
#include "vectors/data.h"

namespace esc::vectors::data {

Entries kernel_privileges() {
  return {
      {.id = "kernel.new-privs", .features = {Feature::new_privileges}},
      {.id = "kernel.capabilities",
       .holding = {.set = wire::kReachableSet, .tolerated = wire::kHarmlessCapabilities}},
      {.id = "kernel.capabilities-effective", .holding = {.set = "effective"}},
      {.id = "kernel.capabilities-permitted", .holding = {.set = "permitted"}},
      {.id = "kernel.capabilities-inheritable", .holding = {.set = "inheritable"}},
      {.id = "kernel.capabilities-bounding", .holding = {.set = "bounding"}},
      {.id = "kernel.capabilities-ambient", .holding = {.set = "ambient"}},
  };
}

}  // namespace esc::vectors::data
