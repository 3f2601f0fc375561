#pragma once

#include <fcntl.h>
#include <sys/mount.h>

#include "harness/wire/calls.h"
#include "probe/attempt.h"

namespace esc::probe {

// A detached copy of a mount, without those attributes, by Linux 6.15's open_tree_attr. A filter
// that lists open_tree and mount_setattr may not know it.
inline Fd copy_of_mount(Attempt& attempt, const std::string& path, unsigned flags,
                        std::uint64_t cleared) {
  mount_attr change{.attr_clr = cleared};
  return Fd(attempt.call("open_tree_attr", [&] {
    return ::syscall(wire::kOpenTreeAttr, AT_FDCWD, path.c_str(), OPEN_TREE_CLONE | flags, &change,
                     sizeof change);
  }));
}

}  // namespace esc::probe
