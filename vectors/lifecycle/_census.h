// The network objects that the lab's host has.
#pragma once

#include <map>
#include <string_view>

#include "harness/sys/result.h"
#include "harness/sys/text.h"

namespace esc::vectors {

inline constexpr std::string_view kInterface = "interface";

// By kind, such as "route": for each object, the name of its link, if it has one. What the kernel
// adds by itself as a link comes up is left out.
using Census = std::map<std::string_view, Strings>;
Result<Census> take_census();

// By kind, how many more there are now, if any. What has gone with its link offsets nothing: the
// kernel may have been slow to clear up after an earlier launch.
std::map<std::string_view, std::size_t> growth(const Census& before, const Census& now);

}  // namespace esc::vectors
