// Kernels for guests: those that `fetch-kernel` unpacked into the cache, and any that a user names.
#pragma once

#include <string>

#include "harness/sys/files.h"
#include "harness/wire/arch.h"

namespace esc::vm {

// ESCAPEMENT_CACHE, or escapement/ in the user's cache folder.
Path cache_folder();

inline constexpr std::string_view kDefaultSeries = "6.1";

// Where the cache has, or would have, that kernel.
Path kernel_folder(std::string_view series, wire::Arch arch = wire::kArch);

// The folder of the cache's default kernel: `vmlinuz`, the same uncompressed as `vmlinux`, and
// `lib/modules/RELEASE`. If there is none, the error names the command that fetches it.
Result<Path> cached_kernel_folder();

struct Kernel {
  Path image;  // what QEMU boots
  Path modules;
  std::string release;
};

// `named` is a boot image, or empty for the cache's default. Its modules are in its own folder, or
// in lib/modules/RELEASE beneath that folder or its parent, as with /boot.
Result<Kernel> find_kernel(const Path& named);

}  // namespace esc::vm
