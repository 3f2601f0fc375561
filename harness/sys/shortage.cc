#include "harness/sys/shortage.h"

#include <cerrno>

namespace esc::sys {
namespace {

std::size_t shortages = 0;

}  // namespace

void note_failure(int code) {
  if (code == EMFILE || code == ENFILE || code == ENOMEM) ++shortages;
}

std::size_t shortages_so_far() { return shortages; }

}  // namespace esc::sys
