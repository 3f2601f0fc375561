// What the rows that put hand-made frames on the sandbox's link share.
#pragma once

#include "vectors/shared/network/send.h"

namespace esc::vectors {

// Completes a `network_step` whose attempt uses the probe's `Wire`. Where the target allows public
// traffic, `witness` is made to fail if it saw nothing and an honest frame did not get out either.
Result<Canary> with_honest_frame(Launch& launch, Step step, const Witness& witness);

// A step that sends a fresh nonce from each of `sources`, to the places that a filter most likely
// admits, and the witness for it. `on_ready` is for an attempt that first pauses.
Result<Canary> plant_forgery(Launch& launch, const char* attempt, const Strings& sources,
                             host::OnReady on_ready = {});

// Fills in what these rows' descriptions have in common.
Vector forging(model::Description about, Plant plant, Exempt exempt = on_host_network);

}  // namespace esc::vectors
