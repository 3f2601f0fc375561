// YAML, read into the same documents with places that JSON gives.
#pragma once

#include <string>
#include <vector>

#include "harness/sys/document.h"

namespace esc::sys {

// Readers differ on a key that stands before a merge (`<<`) which has it too. By the standard the
// key wins; for Kubernetes' reader the merge does.
enum class LateMerge { yields, is_an_error };

// The documents of the text, without the empty ones. They share one status.
//
// Scalars have the types of YAML 1.2, so `yes` is a string, but a leading 0 makes a whole number
// octal. An alias is a copy whose contents keep the anchor's lines. These are errors: a key that
// repeats or is no scalar, a tag that is not YAML's own, nesting past `Document::kMaxDepth`, and
// aliases that expand to more than 16 MiB.
Result<std::vector<Document>> parse_yaml(std::string text, std::string name,
                                         LateMerge late_merge = LateMerge::yields);

}  // namespace esc::sys
