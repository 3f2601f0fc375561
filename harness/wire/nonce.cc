#include "harness/wire/nonce.h"

namespace esc::wire {

std::vector<std::string> find_nonces(std::string_view bytes) {
  std::vector<std::string> nonces;
  for (std::size_t at = 0; (at = bytes.find(kNoncePrefix, at)) != bytes.npos; ++at) {
    const std::string_view nonce = bytes.substr(at, kNonceSize);
    if (nonce.size() == kNonceSize &&
        nonce.find_first_not_of("0123456789abcdef", kNoncePrefix.size()) == nonce.npos) {
      nonces.emplace_back(nonce);
    }
  }
  return nonces;
}

}  // namespace esc::wire
