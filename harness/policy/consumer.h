// The programs that could load a container's file: an engine, and the OCI runtime that it starts.
#pragma once

#include <optional>
#include <vector>

#include "harness/model/runtime.h"

namespace esc::policy {

using model::Runtime;

struct Consumer {
  Runtime engine = Runtime::docker;
  Runtime runtime = Runtime::runc;  // or crun
  bool operator==(const Consumer&) const = default;
};
using Consumers = std::vector<Consumer>;

using Engines = std::vector<Runtime>;
inline const Engines kEngines{Runtime::docker, Runtime::podman, Runtime::containerd,
                              Runtime::cri_o};

// Each of the `engines` over each OCI runtime, narrowed by what the user `named`. A named engine
// replaces them, and has the runtimes that it comes with.
Consumers find_consumers(std::optional<Runtime> named, const Engines& engines = kEngines);

// Whether runc, or crun, is among the consumers.
bool may_run_on(Runtime runtime, std::optional<Runtime> named);

// What an engine leaves to a container unless told otherwise.
Strings default_capabilities(Runtime engine);

// The shortest name for `some` that sets them apart within `all`: "containerd or crun".
std::string describe(Consumers some, const Consumers& all);

}  // namespace esc::policy
