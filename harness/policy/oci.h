// An OCI runtime configuration (config.json), as runc would set it up.
#pragma once

#include "harness/policy/assertion.h"
#include "harness/sys/document.h"

namespace esc::policy {

Status read_oci(const sys::Node& root, Assertion& into);

struct OciProcess {
  bool own_users = false;
  bool host_root = false;  // it runs as the host's own user 0
  Ruling mount_namespace;
  Ruling cgroup_namespace;
};

// What mounts, masks and devices decide. The capabilities are among the facts already.
void read_oci_files(const sys::Node& root, const OciProcess& process, Assertion& into);

}  // namespace esc::policy
