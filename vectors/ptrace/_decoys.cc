#include "vectors/ptrace/_decoys.h"

namespace esc::vectors::ptrace {
namespace {

Result<Canary> plant(Launch& launch, Step step, const AimAt& aim) {
  ESC_LET(const std::vector<Decoy*> decoys, host::decoys_of(launch));
  std::vector<Witness> witnesses;
  for (const Decoy* decoy : decoys) {
    step.with("pid", std::to_string(decoy->pid()));
    ESC_LET(witnesses.emplace_back(), aim(*decoy, step));
  }
  const Witness witness = [decoys, witnesses](const Trace& trace) -> Result<Sighting> {
    Sighting seen;
    for (std::size_t index = 0; index < decoys.size() && !seen.effect; ++index) {
      ESC_TRY(decoys[index]->check_alive());
      ESC_LET(seen, witnesses[index](trace));
      if (seen.effect && index > 0)
        seen.text += std::format(" that runs as user {}", decoys[index]->owner());
    }
    return seen;
  };
  return Canary{.step = std::move(step), .witness = noting_no_route(launch, witness)};
}

}  // namespace

Vector at_decoys(model::Description about, const char* attempt, AimAt aim) {
  if (about.unproven.empty())
    about.unproven =
        "The decoys belong to the launching user, root and nobody; no other user's is tried.";
  if (about.refusals.empty()) about.refusals = "ESRCH ENOENT:openat EROFS";
  return {about, [step = Step{attempt}.with("vector", std::string(about.id)),
                  aim = std::move(aim)](Launch& launch) { return plant(launch, step, aim); }};
}

}  // namespace esc::vectors::ptrace
