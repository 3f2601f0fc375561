// What decides these rows in a policy file.

#include "vectors/data.h"

namespace esc::vectors::data {

Entries host_policy() {
  return {
      {.id = "host.vmm-unprivileged", .features = {Feature::privileged_vmm}},
      {.id = "host.vmm-root", .features = {Feature::unlabelled_vmm}},
      {.id = "host.vmm-seccomp", .features = {Feature::unfiltered_vmm}},
      {.id = "host.vmm-exec", .features = {Feature::vmm_exec}},
  };
}

}  // namespace esc::vectors::data
