// What a program that is installed outside the system folders needs beside its own file.
#pragma once

#include <optional>

#include "harness/sys/files.h"

namespace esc::target {

// The folder that it cannot run without: npm's node_modules, a Python environment, or the library
// of a Python of its own.
std::optional<Path> package_folder(const Path& program);

// What its "#!" line runs: a path, or the name that `env` is to look for. Empty if it has none.
std::string interpreter_of(const Path& program);

// Where the rest of it is most likely to be, going by its path alone.
Path likely_installation(const Path& program);

}  // namespace esc::target
