// A YAML manifest, such as a Pod's, as options that an engine's rules can match.
#pragma once

#include "harness/sys/files.h"
#include "harness/target/engine_line.h"

namespace esc::target {

// Each scalar of each document, named by its path: "spec.containers.0.image".
Result<std::vector<EngineOption>> read_manifest(const Path& file);

}  // namespace esc::target
