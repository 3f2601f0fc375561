// Carries the probe, its plan and its resume messages into a sandbox.
#pragma once

#include <memory>

#include "harness/host/lab_host.h"
#include "harness/wire/plan.h"

namespace esc::host {

class ProbeTransport {
 public:
  virtual ~ProbeTransport() = default;

  // Completes and sends the plan, and gives the command that runs the probe.
  virtual Result<Strings> dispatch(wire::Plan plan) = 0;
  // The launcher's standard input, if the transport needs it.
  virtual sys::Fd take_input() { return {}; }
  // What the launcher is told about the delivery, as NAME=VALUE.
  virtual Strings environment() const { return {}; }
  // `pause` counts the step's earlier resume messages.
  virtual Status resume(std::size_t step, std::size_t pause, std::string_view text) = 0;
  // The probe has ended, and will take no more resume messages.
  virtual void close() {}
  // The launch is over, and the target's `stop` is next. `launcher` is null if it never started.
  virtual void withdraw(const Process* /*launcher*/) {}
};

// Through `folder` of the workspace. The other two are paths as the sandbox sees them.
std::unique_ptr<ProbeTransport> by_workspace(LabHost& lab_host, Path folder,
                                             std::string folder_inside, std::string probe_inside);
// Through standard input, to the file `probe_inside`. The sandbox needs sh, dd and chmod.
std::unique_ptr<ProbeTransport> by_standard_input(LabHost& lab_host, const Path& probe_inside);

}  // namespace esc::host
