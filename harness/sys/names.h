// The public spelling of an enumeration. Beside the enumeration, declare
//   constexpr auto names(Colour) { return sys::Names<2>{"red", "green"}; }
// with one name for each enumerator, in order.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "harness/sys/text.h"

namespace esc::sys {

template <std::size_t N>
using Names = std::array<std::string_view, N>;

template <typename Enum>
constexpr std::string_view name_of(Enum value) {
  return names(value).at(static_cast<std::size_t>(value));
}

template <typename Enum>
Strings all_names() {
  const auto list = names(Enum{});
  return {list.begin(), list.end()};
}

template <typename Enum>
std::optional<Enum> from_name(std::string_view name) {
  const auto list = names(Enum{});
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (list[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace esc::sys
