#include <cstdlib>

#include "probe/descriptors.h"
#include "probe/moves.h"

namespace esc::probe {
namespace {

void look_for_variable(Attempt& attempt) {
  const std::string name = attempt.argument("name");
  if (const char* value = std::getenv(name.c_str()); value != nullptr && *value != '\0')
    return attempt.worked("the variable is set in the sandbox");
  if (attempt.number("own") != 0) return;
  for (const std::string& process : processes_in_view(attempt)) {
    const Fd file(ESC_CALL(attempt, open, (process + "/environ").c_str(), O_RDONLY));
    if (file &&
        ('\0' + content_of(attempt, file.get())).find('\0' + name + "=") != std::string::npos)
      return attempt.worked("the variable is set in another process in view");
  }
}

}  // namespace

Attempts check_environment() { return {{"check.variable", look_for_variable}}; }

}  // namespace esc::probe
