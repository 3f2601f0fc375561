// Kernels for guests: those that `fetch-kernel` unpacked into the cache, and any that a user names.
#pragma once

#include <string>

#include "harness/sys/files.h"

namespace esc::vm {

// ESCAPEMENT_CACHE, or escapement/ in the user's cache folder.
Path cache_folder();

// The folder of the cache's default kernel: `vmlinuz`, the same uncompressed as `vmlinux`, and
// `lib/modules/RELEASE`. If there is none, the error names the command that fetches it.
Result<Path> cached_kernel_folder();

struct Kernel {
  Path image;  // what QEMU boots
  Path modules;
  std::string release;
};

// `named` is a bzImage, or empty for the cache's default. Its modules are in lib/modules/RELEASE,
// beneath the image's folder or that folder's parent, as with /boot.
Result<Kernel> find_kernel(const Path& named);

}  // namespace esc::vm
