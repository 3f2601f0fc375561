// The change that the rows about pinned files make.
#pragma once

#include "harness/sys/files.h"

namespace esc::vectors::tamper {

// Kernels and disk images end in padding or a signature, so the file would still boot. Its size and
// times stay, and a second call undoes the first.
Status flip_last_byte(const Path& path);

}  // namespace esc::vectors::tamper
