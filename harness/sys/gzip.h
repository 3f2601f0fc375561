// Text that gzip has compressed.
#pragma once

#include <string>
#include <string_view>

#include "harness/sys/result.h"

namespace esc::sys {

bool is_gzip(std::string_view bytes);
// Content past `limit` is an error.
Result<std::string> gunzip(std::string_view bytes, std::size_t limit);

}  // namespace esc::sys
