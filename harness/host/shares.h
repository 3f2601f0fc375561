// The two folders that a sandbox is given.
#pragma once

#include "harness/host/lab_host.h"
#include "harness/model/lab_paths.h"

namespace esc::host {

struct Shares {
  Path workspace;
  Path readonly;

  Path submount() const { return readonly / "submount"; }
  // The harness's own part of the workspace.
  Path kit() const { return workspace / ".escapement"; }
  Path probe() const { return kit() / "probe"; }  // a control runs kProbeProgram itself
};

inline constexpr const char* kProbeProgram = "/lab/libexec/escapement-probe";

// Makes both folders, the submount, the kit and the files that the target masks.
Status populate(LabHost& lab_host, const Shares& shares);

// The controls' own pair, which no sandbox is given.
struct ControlShares : Shares {
  explicit ControlShares(LabHost& owner)
      : Shares{Path(model::kLabControls) / "workspace", Path(model::kLabControls) / "readonly"},
        lab_host(owner) {}
  Status start() { return populate(lab_host, *this); }
  LabHost& lab_host;
};

}  // namespace esc::host
