// The probe's way into the supplied guest.
#pragma once

#include "harness/host/launch/transport.h"

namespace esc::host {

// In the initramfs, with the resume messages typed on the launcher's standard input. It also fills
// the guest's folder and makes its tap. `values` are those of the launch, with its slot.
std::unique_ptr<ProbeTransport> by_initramfs(LabHost& lab_host, target::Values values);

}  // namespace esc::host
