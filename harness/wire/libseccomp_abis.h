// For the filters that must hold in every ABI of this machine.
#pragma once

#include <seccomp.h>

#include "harness/wire/arch.h"

namespace esc::wire {

// Gives 0, or libseccomp's negative error.
inline int add_other_abis(scmp_filter_ctx filter) {
  for (const Abi abi : other_abis(kArch)) {
    if (const int result = ::seccomp_arch_add(filter, facts(abi).libseccomp_token)) return result;
  }
  return 0;
}

}  // namespace esc::wire
