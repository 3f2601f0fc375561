// The processes and descriptors that the sandbox lets the probe see.
#pragma once

#include "probe/places.h"

namespace esc::probe {

// The folder of each process in each procfs that the sandbox has, up to a few hundred.
std::vector<std::string> processes_in_view(Attempt& attempt);

// This process's own descriptors above 2, and those that the step names as "fd".
std::vector<int> suspect_descriptors(const Attempt& attempt);

// The links in procfs to descriptors of that type (S_IFREG or S_IFDIR). The launcher's own
// processes may keep what the probe was spared.
std::vector<Place> descriptors_in_view(Attempt& attempt, mode_t type);

}  // namespace esc::probe
