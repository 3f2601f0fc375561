// Reads a target file. Every error names the file, the place and the cause.
#pragma once

#include "harness/model/target.h"
#include "harness/sys/result.h"

namespace esc::target {

inline constexpr std::size_t kMaxFileSize = sys::kMiB;

Result<model::Target> load(const std::string& file, const model::Vocabulary& vocabulary);
// A target with only "launch", whose paths are relative to the working folder.
Result<model::Target> from_launcher(const Strings& launch, const model::Vocabulary& vocabulary);
// `file` is for messages and the default name. This reads no other file of the user's but a Pod's
// manifest, so it gives the same target inside a lab; `load` and `from_launcher` also check and
// complete `files`.
Result<model::Target> parse(std::string text, const std::string& file, const Path& folder,
                            const model::Vocabulary& vocabulary);
// `parse`, then the checks against this machine's files.
Result<model::Target> resolve(std::string text, const std::string& file, const Path& folder,
                              const model::Vocabulary& vocabulary);

}  // namespace esc::target
