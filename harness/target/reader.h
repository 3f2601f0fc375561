// The keys of a target file.
#pragma once

#include "harness/model/target.h"
#include "harness/sys/document.h"

namespace esc::target {

// Errors are recorded in the node's document. With `check_paths`, each path must exist, and be one
// that a lab may hold.
model::Target read_target(const sys::Node& root, const Path& folder,
                          const model::Vocabulary& vocabulary, bool check_paths);

}  // namespace esc::target
