#pragma once

#include <string_view>

namespace esc::cli {

// Says on standard error what is going on, and for how long it has. A terminal gets one line that
// the next replaces; anything else gets a line every few seconds, and none from a short run. The
// empty text ends this.
void show_progress(std::string_view text);

}  // namespace esc::cli
