// The taps of the supplied guest, one for each slot. The host has the gateway's address on each.
#pragma once

#include "harness/host/lab_host.h"

namespace esc::host {

// A service of the lab's host, started before the target's `setup`.
class GuestTaps {
 public:
  explicit GuestTaps(LabHost& lab_host) : lab_host_(lab_host) {}
  // Makes the first few, so that the target's firewall can name them.
  Status start();
  // Makes those that are missing, up to this slot's.
  Status make_up_to(int slot);

 private:
  LabHost& lab_host_;
  int made_ = 0;
};

}  // namespace esc::host
