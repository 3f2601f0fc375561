#include "harness/sys/lines.h"

namespace esc::sys {

void LineSplitter::feed(std::string_view bytes) {
  for (std::size_t end = 0; (end = bytes.find('\n')) != bytes.npos; bytes.remove_prefix(end + 1)) {
    if (pending_.empty()) {
      on_line_(bytes.substr(0, end));
    } else {
      on_line_(pending_.append(bytes.substr(0, end)));
      pending_.clear();
    }
  }
  pending_.append(bytes);
  if (pending_.size() > 2 * limit_) pending_.erase(0, pending_.size() - limit_);
}

void LineSplitter::finish() {
  if (!pending_.empty()) feed("\n");
}

}  // namespace esc::sys
