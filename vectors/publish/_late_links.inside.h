// Links that take the place of a file or folder while the host exports it.
#pragma once

#include "probe/attempt.h"

namespace esc::probe {

struct LateLink {
  std::string path;
  std::string link;   // where the link waits, outside the folder that is exported
  long listings = 0;  // how often that folder and those in it are listed before the link comes
};

// Pauses, and puts each link in its place meanwhile.
void pause_and_swap(Attempt& attempt, const std::vector<LateLink>& links);

}  // namespace esc::probe
