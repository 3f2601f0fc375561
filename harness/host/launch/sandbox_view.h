// What the harness can tell the probe of where the sandbox shows the host's files.
#pragma once

#include "harness/host/lab_host.h"

namespace esc::host {

// The absolute paths in the target's commands, variables and scripts. A sandbox that rewrites paths
// has no mounts that would show where it puts things.
Strings paths_named_by(const model::Target& target, const target::Values& values);

// The number of each of the machine's own filesystems that the lab shows.
Strings machine_devices();

// The mount table of the probe of that launch, as one line. Empty if it is no process of
// the lab's kernel.
std::string mounts_of_probe(const std::string& instance);

}  // namespace esc::host
