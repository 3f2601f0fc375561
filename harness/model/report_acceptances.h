// Acceptances that are kept apart from the target file, so that a new one needs no new run.
#pragma once

#include "harness/model/report.h"

namespace esc::model {

// What `init` writes where it is told nothing better. A sign-off takes neither.
inline constexpr std::string_view kPlaceholderReason = "open in the first run; not yet reviewed";
inline constexpr std::string_view kPlaceholderOwner = "unassigned";

struct AcceptanceFile {
  std::string file;  // as the user named it
  std::string sha256;
  std::string target;  // the name of the target that it is for; empty if it does not say
  std::vector<Acceptance> accept;
  bool operator==(const AcceptanceFile&) const = default;
};

}  // namespace esc::model
