#pragma once

#include <chrono>
#include <optional>
#include <string_view>

namespace esc::model {

using Date = std::chrono::sys_days;

// YYYY-MM-DD
std::optional<Date> parse_date(std::string_view text);

}  // namespace esc::model
