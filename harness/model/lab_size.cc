#include "harness/model/lab_size.h"

#include <algorithm>

namespace esc::model {

Status LabDimension::check(std::optional<std::uint64_t> amount) const {
  if (amount && *amount >= least && *amount <= most) return {};
  return fail("expected a whole number from {} to {}", least, most);
}

Result<LabSize> settle(const LabSize& declared, const LabSize& asked) {
  constexpr std::uint64_t kBesideDisk = kLeastLab.memory_mib - kLeastLab.disk_mib;
  LabSize size = declared;
  for (const LabDimension& dimension : kLabDimensions) {
    if (asked.*dimension.value != 0) size.*dimension.value = asked.*dimension.value;
  }
  size.cpus = std::max(size.cpus, kLeastLab.cpus);
  if (size.disk_mib == 0) size.disk_mib = std::max(size.memory_mib / 2, kLeastLab.disk_mib);
  if (size.memory_mib == 0) size.memory_mib = size.disk_mib + kBesideDisk;
  if (size.memory_mib < size.disk_mib + kBesideDisk) {
    return fail("the lab's disk is held in its memory, so a disk of {} MiB needs {} MiB, not {}",
                size.disk_mib, size.disk_mib + kBesideDisk, size.memory_mib);
  }
  return size;
}

}  // namespace esc::model
