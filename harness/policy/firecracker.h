// Firecracker's two files: the seccomp filters of its own threads, and a VM's configuration.
#pragma once

#include "harness/policy/assertion.h"
#include "harness/sys/document.h"

namespace esc::policy {

// The filters confine the VMM and not its guest, so they decide only rows about the VMM.
Status read_firecracker_filter(const sys::Node& root, Assertion& into);
void read_firecracker_config(const sys::Node& root, Assertion& into);

}  // namespace esc::policy
