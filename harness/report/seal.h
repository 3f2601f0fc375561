// A report or sign-off holds the digest of its own bytes, taken with that digest's digits set to
// zero. This shows damage or an edit even in an unsigned one. Only a signature shows who wrote it.
#pragma once

#include <string>
#include <string_view>

namespace esc::report {

inline constexpr std::string_view kSealKey = "content_sha256";

std::string blank_seal();
// Sets the first seal in the JSON text to the right digest.
std::string seal(std::string text);
bool is_sealed(const std::string& text);

}  // namespace esc::report
