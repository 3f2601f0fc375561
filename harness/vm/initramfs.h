#pragma once

#include "harness/sys/files.h"
#include "harness/sys/text.h"

namespace esc::vm {

// A cpio archive in memory, with `init`, and the module files in the order given, uncompressed.
Result<sys::Fd> make_initramfs(const Path& init, const Strings& modules);

}  // namespace esc::vm
