// The pins that only a lab can measure.
#pragma once

#include "harness/host/launch/launch.h"

namespace esc::run {

// The kernel that the probe saw, and the VMM that ran it.
model::Pins pins_of_launch(host::LabHost& lab_host, const host::Launch& sandbox);
// The launcher, and the target's command pins. A command that fails adds to `problems`.
model::Pins pins_of_programs(host::LabHost& lab_host, Strings& problems);

}  // namespace esc::run
