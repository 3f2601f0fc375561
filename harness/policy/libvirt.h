// A libvirt domain's XML: what of the host it hands to its guest, and how it confines the VMM.
#pragma once

#include "harness/policy/assertion.h"
#include "harness/sys/result.h"

namespace esc::policy {

// Reads the assertion's text.
Status read_libvirt(Assertion& into);

}  // namespace esc::policy
