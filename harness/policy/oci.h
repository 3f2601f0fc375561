// An OCI runtime configuration (config.json), as runc would set it up.
#pragma once

#include "harness/policy/assertion.h"
#include "harness/sys/document.h"

namespace esc::policy {

Status read_oci(const sys::Node& root, Assertion& into);

// The rows that mounts, masks and devices decide. The capabilities are among the facts already.
// `host_root` is whether the process runs as the host's own user 0.
void read_oci_files(const sys::Node& root, bool own_users, bool host_root, Assertion& into);

}  // namespace esc::policy
