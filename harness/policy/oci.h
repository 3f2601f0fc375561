// An OCI runtime configuration (config.json), as runc or crun would set it up.
#pragma once

#include "harness/policy/assertion.h"
#include "harness/sys/document.h"

namespace esc::policy {

// A limit of this size is how a file spells "none".
inline constexpr double kEndlessBytes = 0x1p62;
inline constexpr double kEndlessPids = 0x1p22;

// For a translation from another format, `engines` are those that would resolve linux.seccomp,
// which may then have their keys. A memory limit with no `swap` leaves swap unlimited.
Status read_oci(const sys::Node& root, Assertion& into, const Engines& engines = {});
// The same for a file, which must have what a runtime requires.
Status read_oci_config(const sys::Node& root, Assertion& into);

// Leaves undecided what hooks, annotations and unknown keys could change.
void check_oci_extensions(const sys::Node& root, Assertion& into);

struct OciProcess {
  bool own_users = false;
  bool host_root = false;  // it runs as the host's own user 0
  Ruling mount_namespace;
  Ruling cgroup_namespace;
};

// What mounts, masks and devices decide. The capabilities are among the facts already.
void read_oci_files(const sys::Node& root, const OciProcess& process, Assertion& into);

}  // namespace esc::policy
