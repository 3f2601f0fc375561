// The bounds and defaults of the vm lab's size.
#pragma once

#include <array>

#include "harness/model/target.h"

namespace esc::model {

struct LabDimension {
  std::string_view key;  // under `lab` in a target file
  std::string_view option;
  std::uint64_t LabSize::*value;
  std::uint64_t least;
  std::uint64_t most;

  // `amount` is empty for what is no whole number.
  Status check(std::optional<std::uint64_t> amount) const;
};

// A lab only grows from here. In a smaller one, it would be the lab that stops a flood.
inline constexpr LabSize kLeastLab{.cpus = 1, .memory_mib = 2048, .disk_mib = 1024};

inline constexpr std::array<LabDimension, 3> kLabDimensions{{
    {"cpus", "--lab-cpus", &LabSize::cpus, kLeastLab.cpus, 64},
    {"memory_mib", "--lab-memory", &LabSize::memory_mib, kLeastLab.memory_mib, 256 << 10},
    {"disk_mib", "--lab-disk", &LabSize::disk_mib, kLeastLab.disk_mib, 255 << 10},
}};

// `asked` over `declared`, with a default for what neither gives.
Result<LabSize> settle(const LabSize& declared, const LabSize& asked = {});

}  // namespace esc::model
