// The terminal from which a launcher is started.
#pragma once

#include "harness/host/lab_host.h"

namespace esc::host {

class Terminal {
 public:
  Status open(LabHost& lab_host);

  // The launcher's side. It is raw, so FIONREAD counts each byte that has been queued on it.
  int fd() const { return slave_.get(); }
  // The other side, where what is written reads as typed. It does not block.
  int keyboard() const { return master_.get(); }

 private:
  sys::Fd master_;
  sys::Fd slave_;
  sys::Loop::Watch discarding_;
};

}  // namespace esc::host
