// How many network objects of each kind the lab's host has.
#pragma once

#include <map>
#include <string_view>

#include "harness/sys/result.h"

namespace esc::vectors {

inline constexpr std::string_view kInterface = "interface";

// By kind, such as "route". What the kernel adds by itself as a link comes up is left out.
using Census = std::map<std::string_view, std::size_t>;
Result<Census> take_census();

}  // namespace esc::vectors
