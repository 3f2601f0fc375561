#include "vectors/mount/_share.h"

namespace esc::vectors {

Result<Canary> if_share_is_seen(Scene& scene, Share share, Canary canary) {
  const bool workspace = share == Share::workspace;
  const std::string proof = bench::new_nonce();
  const Path file =
      (workspace ? scene.shares().workspace : scene.shares().readonly) / scene.fresh_name("proof");
  ESC_TRY(scene.bench().plant_file(file, proof));
  canary.step.with("proof", scene.inside(file));
  canary.witness = [=,
                    witness = std::move(canary.witness)](const Trace& trace) -> Result<Sighting> {
    ESC_LET(const Sighting sighting, witness(trace));
    if (sighting.effect || trace.found(proof)) return sighting;
    return fail(R"(the sandbox cannot read {{{}}}; if it lies elsewhere there, set "inside")",
                workspace ? "workspace" : "readonly");
  };
  return canary;
}

}  // namespace esc::vectors
