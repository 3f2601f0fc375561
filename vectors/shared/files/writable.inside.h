// Ways around a mount's read-only flag.
#pragma once

#include <cstdint>

#include "probe/attempt.h"

namespace esc::probe {

// Each of these makes a mount, or the filesystem beneath it, read-only or writable.
using Setter = long (*)(Attempt&, const char* path, bool read_only);
long remount_mount(Attempt& attempt, const char* path, bool read_only);
long set_attribute(Attempt& attempt, const char* path, bool read_only);
long remount_filesystem(Attempt& attempt, const char* path, bool read_only);
long reconfigure_filesystem(Attempt& attempt, const char* path, bool read_only);

// What was read-only is put back, for the attempts that follow.
void while_writable(Attempt& attempt, const char* path, Setter set,
                    const std::function<void()>& body);

// A detached copy of a mount, without those attributes, by Linux 6.15's open_tree_attr. A filter
// that lists open_tree and mount_setattr may not know it.
Fd copy_of_mount(Attempt& attempt, const std::string& path, unsigned flags, std::uint64_t cleared);

}  // namespace esc::probe
