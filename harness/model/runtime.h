// The programs that load a container's policy files. They read the same file differently.
#pragma once

#include "harness/sys/names.h"

namespace esc::model {

enum class Runtime { docker, podman, containerd, cri_o, runc, crun };
constexpr auto names(Runtime) {
  return sys::Names<6>{"docker", "podman", "containerd", "cri-o", "runc", "crun"};
}

}  // namespace esc::model
