// What every launch of the supplied guest shares: its kernel, its image and most of its initramfs.
#pragma once

#include "harness/host/lab_host.h"

namespace esc::host {

// A service of the lab's host, started before the target's `setup`.
class GuestSupplies {
 public:
  explicit GuestSupplies(LabHost& lab_host) : lab_host_(lab_host) {}
  Status start();

  Path kernel() const;
  // The whole initramfs of the launch that has this plan and these values.
  Result<std::string> initramfs(std::string_view plan, const target::Values& values) const;

 private:
  LabHost& lab_host_;
  Strings modules_;
};

}  // namespace esc::host
