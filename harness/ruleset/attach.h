// What the `setup` of a ruleset's generated target does, and what it leaves for the rest.
#pragma once

#include <string_view>

namespace esc::ruleset {

// The guest's network namespace.
inline constexpr std::string_view kGuestName = "escapement-guest";
inline constexpr std::string_view kGuestNamespace = "/run/netns/escapement-guest";
// One line: "LINK ADDRESS GUESSED GUESSED6", the last two 0 or 1.
inline constexpr std::string_view kWiringFile = "/run/escapement-wiring";
// Begins the message for a file that will not load.
inline constexpr std::string_view kRefused = "it does not load: ";

}  // namespace esc::ruleset
