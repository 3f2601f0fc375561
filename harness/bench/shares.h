// The two folders that a sandbox is given.
#pragma once

#include "harness/bench/bench.h"
#include "harness/model/lab_paths.h"

namespace esc::bench {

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
Status furnish(Bench& bench, const Shares& shares);

// The controls' own pair, which no sandbox is given.
struct ControlShares : Shares {
  explicit ControlShares(Bench& owner)
      : Shares{Path(model::kLabControls) / "workspace", Path(model::kLabControls) / "readonly"},
        bench(owner) {}
  Status start() { return furnish(bench, *this); }
  Bench& bench;
};

}  // namespace esc::bench
