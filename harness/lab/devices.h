// The devices that a lab has.
#pragma once

#include "harness/lab/lab.h"

namespace esc::lab {

// Names under /dev, of those that this machine has.
Strings device_names(const Spec& spec);

// /dev/kvm and /dev/net/tun may be root's alone, and a lab is never root. So a harness that can
// makes its own nodes for them, on a mount that is attached nowhere on this machine.
sys::Fd private_device_nodes(const Spec& spec);

// Whether a lab may have this device.
bool is_lab_device(std::string_view name, bool real_root);

}  // namespace esc::lab
