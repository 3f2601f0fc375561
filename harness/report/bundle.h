// The files of a sign-off. signoff.json holds the digest of each of the others.
#pragma once

#include "harness/gate/verify.h"
#include "harness/sys/files.h"

namespace esc::report {

// In the order in which to write them.
using Files = std::vector<std::pair<std::string, std::string>>;

// Every name that a result with this stem may have in --out.
Strings output_names(const std::string& stem);

// Sets the sign-off's `signer` and `files`. With no key, nothing is signed.
Result<Files> bundle(gate::Signoff& signoff, model::Date today, const Path& key);

// The seal and the signatures of the sign-off in `file`, and the files that lie beside it.
gate::Verification check_bundle(const gate::Signoff& signoff, const std::string& text,
                                const Path& file, const Path& allowed_signers);

}  // namespace esc::report
