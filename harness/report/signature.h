// Detached signatures, by `ssh-keygen -Y`.
#pragma once

#include <string>
#include <string_view>

#include "harness/gate/verify.h"
#include "harness/sys/files.h"

namespace esc::report {

inline constexpr const char* kSignatureNamespace = "escapement-signoff";

// `key` is a private key with no passphrase, or the public half of one that ssh-agent holds.
Result<std::string> sign(std::string_view bytes, const Path& key);

// With `allowed_signers`, the signature must be there and be by one of them. With an empty path, a
// signature that is there must still match the bytes.
gate::Check check_signature(std::string_view bytes, const Path& signature,
                            const Path& allowed_signers);

}  // namespace esc::report
