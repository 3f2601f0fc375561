// A systemd service, as the system's manager would start it, from version 252 on.
#pragma once

#include "harness/policy/systemd_file.h"

namespace esc::policy {

// With the drop-ins that are found for it, and those `given`.
Status read_systemd_unit(Assertion& into, const std::vector<UnitText>& given = {});

// Adds what the service sees of the host's files and devices.
void read_unit_files(const Unit& unit, Container& container);

}  // namespace esc::policy
