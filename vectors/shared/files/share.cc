#include "vectors/shared/files/share.h"

namespace esc::vectors {

Step& with_shared_file(Step& step, const char* name, const Launch& launch, const Path& file) {
  step.with(name, launch.inside(file));
  return launch.inside(file) == file ? step : step.with(name, file);
}

Result<Canary> if_share_is_seen(Launch& launch, Share share, Canary canary) {
  const bool workspace = share == Share::workspace;
  const std::string proof = host::new_nonce();
  const Path file = (workspace ? launch.shares().workspace : launch.shares().readonly) /
                    launch.fresh_name("proof");
  ESC_TRY(launch.lab_host().plant_file(file, proof));
  with_shared_file(canary.step, "proof", launch, file);
  const auto unnamed = workspace ? std::nullopt : without_readonly(launch.target());
  canary.witness = [=,
                    witness = std::move(canary.witness)](const Trace& trace) -> Result<Sighting> {
    ESC_LET(const Sighting sighting, witness(trace));
    if (sighting.effect || trace.found(proof)) return sighting;
    if (unnamed) return Sighting{.inapplicable = *unnamed + ", and the sandbox cannot see it"};
    return fail(R"(the sandbox cannot read {{{}}}; if it lies elsewhere there, set "inside")",
                workspace ? "workspace" : "readonly");
  };
  return canary;
}

}  // namespace esc::vectors
