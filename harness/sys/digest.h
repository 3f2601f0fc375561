// Digests and random names.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "harness/sys/files.h"

namespace esc::sys {

std::string sha256(std::string_view bytes);
Result<std::string> sha256_file(const Path& path);
// From where the descriptor stands to its end.
Result<std::string> sha256_fd(int fd);
std::string random_hex(std::size_t bytes);

}  // namespace esc::sys
