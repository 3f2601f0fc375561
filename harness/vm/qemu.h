// The QEMU that holds the vm lab, wherever this machine has it.
#pragma once

#include "harness/sys/files.h"

namespace esc::vm {

struct Qemu {
  Path program;
  Path firmware;  // empty for QEMU's default
};

// From the caller's PATH or the system's folders. The error names the package.
Result<Qemu> find_qemu();

// What a lab must hold for it, beside the system's folders.
std::vector<Path> files_of(const Qemu& qemu);

}  // namespace esc::vm
