// The files that a target's commands can have made anywhere in the lab.
#pragma once

#include "harness/sys/mounts.h"

namespace esc::vectors {

// The host's writable mounts, without those of the controls.
std::vector<sys::MountEntry> writable_mounts();
// All that lies in a writable tmpfs of the host. Whatever the lab has of the machine's own is
// read-only or lies beneath an overlay, so none of that is listed.
std::vector<Path> lab_files();

}  // namespace esc::vectors
