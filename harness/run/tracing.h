#pragma once

#include "harness/host/lab_host.h"

namespace esc::run {

// From here on, the lab sends each step of every launch as that launch ends.
Status trace_launches(host::LabHost& lab_host);

}  // namespace esc::run
