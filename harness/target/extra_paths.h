#pragma once

#include "harness/model/target.h"

namespace esc::target {

// Adds to `files` what the target's commands name: each program, and each argument that is a
// relative path to a file or, starting with "./" or "../", to a folder. A program that lies on the
// caller's PATH, outside the lab's, is added too, and noted in `programs`. A program comes with its
// package and its interpreter.
void add_named_paths(model::Target& target);

// The same for one more command, typed by the caller. Commands start in the target's folder, so a
// path that only the caller's own folder has is made absolute.
void add_command_paths(model::Target& target, Strings& command);

}  // namespace esc::target
