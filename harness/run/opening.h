#pragma once

#include "harness/host/lab_host.h"

namespace esc::run {

// Builds the stand-ins, runs the target's `setup`, and plants what every run of the target has,
// whichever vectors are selected.
Status open_lab(host::LabHost& lab_host);

}  // namespace esc::run
