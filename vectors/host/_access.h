// What the host's other users can get at.
#pragma once

#include <map>

#include "harness/sys/files.h"

namespace esc::vectors::vmm {

// Whether the file's mode or access list gives any of `access` (R_OK, W_OK, X_OK) to someone other
// than its owner, root and the launching user. Each of those three has a group to itself.
bool others_may(const Path& path, unsigned access);

// The abstract and TCP sockets that listen in the host's network, by their link in /proc/PID/fd.
Result<std::map<std::string, std::string>> modeless_listeners();

}  // namespace esc::vectors::vmm
