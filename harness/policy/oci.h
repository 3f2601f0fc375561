// An OCI runtime configuration (config.json), as runc would set it up.
#pragma once

#include "harness/policy/assertion.h"
#include "harness/sys/document.h"

namespace esc::policy {

Status read_oci(const sys::Node& root, Assertion& into);

// The rows that reach an outside process through any mount of its procfs.
inline constexpr std::string_view kRowsThroughProc =
    "procfs.host-pids procfs.host-environ procfs.host-root procfs.host-fd ptrace.mem-host "
    "ptrace.mem-write-host ptrace.mem-neighbour ptrace.oom-score-host ptrace.signal-host "
    "ptrace.getfd-host";

struct OciProcess {
  bool own_users = false;
  bool host_root = false;  // it runs as the host's own user 0
  Ruling mount_namespace;
  Ruling cgroup_namespace;
};

// The rows that mounts, masks and devices decide. The capabilities are among the facts already.
void read_oci_files(const sys::Node& root, const OciProcess& process, Assertion& into);

}  // namespace esc::policy
