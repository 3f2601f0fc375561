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

// "SHA256:FINGERPRINT COMMENT (TYPE)"
Result<std::string> describe_key(const Path& key);

// With either, the signature must be there. With neither, one that is there must still match.
struct Signers {
  Path allowed;     // a file of those who may sign
  std::string key;  // the one that the sign-off names, as `describe_key` gave it
};

struct SignatureCheck {
  gate::Check check;
  std::string principal;  // of the allowed signer who made it
};
SignatureCheck check_signature(std::string_view bytes, const Path& signature,
                               const Signers& expected);

}  // namespace esc::report
