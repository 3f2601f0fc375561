// What to do on a machine that cannot build a lab.
#pragma once

#include <functional>
#include <string>

#include "harness/sys/files.h"

namespace esc::cli {

// `setting` gives the value of a file beneath /proc/sys, or nothing if there is no such file.
std::string user_namespace_remedy(const std::function<std::string(const char*)>& setting,
                                  const Path& program_folder);
std::string user_namespace_remedy();

}  // namespace esc::cli
