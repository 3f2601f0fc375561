// The size of a flood, and what the host's measure of it means.
#pragma once

#include "vectors/shared/launch/launch.h"

namespace esc::vectors::flood {

using Section = model::TargetKey::Section;

// "1.5 MiB"
std::string size_text(std::uint64_t bytes);

struct Flood {
  std::optional<std::uint64_t> limit;
  std::uint64_t size = 0;  // what is offered

  // Past the declared limit by a quarter, and by at least `margin`; with none, `usual`.
  static Flood past(const Target& target, std::string_view limit, std::uint64_t margin,
                    std::uint64_t usual);

  // Whether the host took more than the limit or, with none, nearly all that was offered.
  bool passed(std::uint64_t measure) const;
  // `what` comes before the amount: "the logs grew by".
  Sighting sighting(std::string_view what, std::uint64_t measure,
                    std::string (*spell)(std::uint64_t) = size_text) const;
  // The attempt stops at this size, or after that time.
  Step step(const char* attempt, sys::Duration time) const;
};

// Each is an error if the lab's own cap could be what stops a flood of this size.
Status check_disk_room(std::uint64_t bytes);
Status check_memory_room(std::uint64_t bytes);
// For the end of a flood: the launch itself may have taken the room that there was.
Status check_disk_not_full();

// The name of the attempt's first refusal, if any. It is an error if one of them is neither common
// nor among `recognised`, which has the form of `Description::refusals`.
Result<std::string> first_refusal(const Trace& trace, std::string_view recognised);

// A figure of a file such as /proc/meminfo, in bytes if it has a unit.
Result<std::uint64_t> figure(const Path& file, std::string_view name);
// The target's state folder; empty if it has none.
Path state_folder(const Launch& launch);

}  // namespace esc::vectors::flood
