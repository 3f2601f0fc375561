#pragma once

#include "harness/model/target.h"

namespace esc::target {

// Adds to `files` what the target's commands name: each program, and each argument that is a
// relative path to a file or, starting with "./" or "../", to a folder. A program that lies on the
// caller's PATH, outside the lab's, is added too, and noted in `programs`.
void add_named_paths(model::Target& target);

}  // namespace esc::target
