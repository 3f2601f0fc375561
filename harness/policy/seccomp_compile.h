// Seccomp profiles to classic BPF, by libseccomp, as a container runtime compiles them.
#pragma once

#include <linux/filter.h>

#include <vector>

#include "harness/policy/seccomp_profile.h"
#include "harness/sys/document.h"

namespace esc::policy {

// Names that libseccomp does not know are skipped, as runc skips them.
Result<std::vector<sock_filter>> compile_profile(const SeccompProfile& profile);

// The same in a child process with a cap on its processor time: some overlapping conditions send
// libseccomp into an endless loop.
Result<std::vector<sock_filter>> compile_untrusted_profile(const SeccompProfile& profile);

// For the ABIs that the profile lists, and Docker's default capabilities. A malformed value is
// recorded in the node's document: check its status() before the filter is used.
Result<std::vector<sock_filter>> compile_oci_profile(const sys::Node& profile);

}  // namespace esc::policy
