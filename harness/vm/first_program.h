// What the first programs of the vm lab and of the supplied guest share. They are static and small.
#pragma once

#include <fcntl.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "harness/sys/fd.h"
#include "harness/vm/layout.h"

namespace esc::vm {

inline void require(bool done, const std::string& what) {
  if (done) return;
  std::perror(what.c_str());
  std::exit(1);
}

// ENODEV is from a module that suits another processor.
inline void load_boot_modules() {
  for (int number = 0;; ++number) {
    const std::string path = std::string(kBootModules) + "/" + std::to_string(number);
    const sys::Fd module(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!module) return;
    require(::syscall(SYS_finit_module, module.get(), "", 0) == 0 || errno == ENODEV,
            "cannot load a module");
  }
}

}  // namespace esc::vm
