// The guest's pid 1.
#pragma once

#include "harness/sys/text.h"

namespace esc::vm {

// What the guest's kernel found, before any job has run.
struct Hardware {
  Strings interfaces;
  Strings pci_devices;  // VENDOR:DEVICE, in hexadecimal
};

// Each way in which this hardware could lead out of the guest.
Strings ways_out(const Hardware& hardware);

// The program's `main` when its first argument is kGuestWord. Does nothing outside the guest.
int guest_main();

}  // namespace esc::vm
