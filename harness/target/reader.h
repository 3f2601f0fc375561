// The keys of a target file.
#pragma once

#include "harness/model/target.h"
#include "harness/sys/document.h"

namespace esc::target {

// The text, which must not be blank if it is there.
std::string nonempty(const sys::Node& node);
// It must match a vector.
void check_glob(const sys::Node& node, const std::string& glob,
                const model::Vocabulary& vocabulary);

// Errors are recorded in the node's document. With `check_paths`, each path must exist, and be one
// that a lab may hold.
model::Target read_target(const sys::Node& root, const Path& folder,
                          const model::Vocabulary& vocabulary, bool check_paths);

// The cause of an error, with the nearest of the known names.
std::string unknown_placeholder(const std::string& name, const Strings& known);

}  // namespace esc::target
