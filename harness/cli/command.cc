#include "harness/cli/command.h"

#include "harness/sys/files.h"

namespace esc::cli {

#define ESC_ENTRY(name) Command name();
#include "tables/commands.inc"
#undef ESC_ENTRY

std::vector<Command> commands() {
  return {
#define ESC_ENTRY(name) name(),
#include "tables/commands.inc"
#undef ESC_ENTRY
  };
}

Status print(std::string_view text) {
  if (auto wrote = sys::write_all(STDOUT_FILENO, text); !wrote) {
    return fail("standard output: {}", wrote.error().message);
  }
  return {};
}

}  // namespace esc::cli
