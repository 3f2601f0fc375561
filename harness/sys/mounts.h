// Mounts that are made apart from any tree, and attached later.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "harness/sys/files.h"
#include "harness/sys/mountinfo.h"

namespace esc::sys {

using MountOptions = std::vector<std::pair<std::string, std::string>>;

// `attributes` are MOUNT_ATTR_*. An option with an empty value is a flag.
Result<Fd> new_filesystem(const char* type, const MountOptions& options, unsigned attributes);
// A fresh proc or sysfs, to stand in for the one at `visible`.
Result<Fd> new_kernel_view(const char* type, const Path& visible, bool read_only);
// `source` with all that is mounted beneath it; the attributes apply to each of those.
Result<Fd> clone_tree(const Path& source, std::uint64_t attributes);
// Makes the mount point, as a file or a folder to match, if it is missing.
Status attach(const Fd& mount, const Path& where);

// The path by which this process reaches an open descriptor.
Path path_of(const Fd& fd);

}  // namespace esc::sys
