// For vectors/CLASS/NAME.data.cc, which defines `Entries CLASS_NAME()` in this namespace. Those
// files go into the probe too, so they use the standard library alone.
#pragma once

#include <fcntl.h>

#include <cerrno>

#include "harness/wire/requirements.h"

namespace esc::vectors::data {

using wire::Abi;
using wire::Access;
using wire::Call;
using wire::Destination;
using wire::Feature;
using wire::Over;
using Calls = std::vector<Call>;
using Entries = std::vector<wire::Requirements>;

// For a call's arguments.
using wire::halves;
using wire::kCallAddress;
using wire::kCallFd;
using wire::kCallPid;
using wire::kUnknownFlag;
using wire::kUpperBit;
using wire::negative;
inline constexpr std::uint64_t kPage = wire::kCallPage;
inline constexpr std::uint64_t kNone = negative(-1);
inline constexpr std::uint64_t kCwd = negative(AT_FDCWD);
// The address of a word of the call's `memory`.
constexpr std::uint64_t word(std::uint64_t index) { return kPage + index * 8; }

// The calls that mount a new filesystem, which more than one class does.
inline Calls new_mount() { return {{"mount", {kPage, kPage, kPage}}, {"fsopen", {kPage}}}; }
inline constexpr std::string_view kMountDefence = "a locked mount or a security module";

}  // namespace esc::vectors::data
