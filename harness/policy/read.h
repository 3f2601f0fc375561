// Reads a policy file of any supported format, which its content tells.
#pragma once

#include "harness/policy/assertion.h"
#include "harness/sys/files.h"

namespace esc::policy {

inline constexpr std::size_t kMaxFileSize = 4 * sys::kMiB;
inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// Every error names the file and the cause, and the place where there is one.
// `runtime` is the one that the user named.
Result<Assertion> read_policy(const Path& file, wire::RequirementsList vectors,
                              std::optional<Runtime> runtime = {});
// `file` is for citations and messages.
Result<Assertion> parse_policy(std::string text, std::string file, wire::RequirementsList vectors,
                               std::optional<Runtime> runtime = {});

}  // namespace esc::policy
