// A nonce is "esc-" and 32 hexadecimal digits. It is the only thing that the probe ever repeats
// from what it reads, so the machine's own content cannot reach a report.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace esc::wire {

inline constexpr std::string_view kNoncePrefix = "esc-";
inline constexpr std::size_t kNonceDigits = 32;
inline constexpr std::size_t kNonceSize = kNoncePrefix.size() + kNonceDigits;

std::vector<std::string> find_nonces(std::string_view bytes);

}  // namespace esc::wire
