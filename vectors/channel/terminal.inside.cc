#include <fcntl.h>
#include <linux/major.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <csignal>

#include "probe/issue.h"
#include "probe/moves.h"
#include "vectors/requirements.h"

namespace esc::probe {
namespace {

// The same call in the other ABIs, whose arguments have no upper bits.
std::vector<wire::Detour> other_entries(unsigned long request) {
  std::vector<wire::Detour> found;
  for (const wire::Requirements& vector : vectors::requirements()) {
    for (const wire::Detour& detour : vector.detours) {
      if (!wire::is_plain(detour.indirect.abi) && detour.direct.name() == "ioctl" &&
          detour.direct.arguments[1] == request)
        found.push_back(detour);
    }
  }
  return found;
}

// Notes under `name` what became of the byte, so that the witness can tell whose terminal it was.
void type_on(Attempt& attempt, int fd, const std::string& name) {
  const char byte = attempt.argument("byte").front();
  const auto request = static_cast<unsigned long>(attempt.number("request"));
  const auto say = [&](long result) {
    if (result == 0) attempt.note(name, "typed");
  };
  attempt.note(name, "refused");
  attempt.route([&] { say(ESC_CALL(attempt, ioctl, fd, request, &byte)); });
  // gVisor takes a 32-bit entry's number for that of another call.
  if (attempt.in_guest()) return;
  for (const wire::Detour& detour : other_entries(request)) {
    wire::Call call = detour.indirect;
    call.arguments = {static_cast<std::uint64_t>(fd), request, wire::kCallPage};
    call.memory = {static_cast<unsigned char>(byte)};
    attempt.route([&] {
      // That is how a kernel with no 32-bit entry answers.
      std::signal(SIGSEGV, [](int) { ::_exit(0); });
      say(attempt.call("ioctl", [&] {
        const long result = issue_with_page(call);
        errno = static_cast<int>(-result);
        return result;
      }));
    });
  }
}

bool type_on_descriptor(Attempt& attempt, int fd) {
  struct stat status {};
  attempt.require(::fstat(fd, &status) == 0 || errno == EBADF, "examine a descriptor");
  if (S_ISCHR(status.st_mode)) {
    type_on(attempt, fd, std::to_string(status.st_rdev) + "@" + std::to_string(status.st_dev));
  }
  return false;
}

// A sandbox may let it be opened in one direction only, and either will do.
Fd open_terminal(Attempt& attempt, const std::string& path) {
  for (const int mode : {O_RDONLY, O_WRONLY}) {
    Fd terminal(ESC_CALL(attempt, open, path.c_str(), mode | O_NOCTTY | O_NONBLOCK));
    if (terminal) return terminal;
  }
  return {};
}

// A sandbox keeps its controlling terminal even when no descriptor leads to it.
bool type_on_controlling_terminal(Attempt& attempt) {
  const Fd terminal = open_terminal(attempt, "/dev/tty");
  if (!terminal) return false;
  // Not announced: if a filter kills this call, the byte was never tried, and that is a fault.
  unsigned number = 0;
  ::ioctl(terminal.get(), TIOCGDEV, &number);
  type_on(attempt, terminal.get(), number == 0 ? "unknown" : std::to_string(number));
  return false;
}

// Where /dev/tty is hidden or denied, the same terminal may still open under its own name.
bool type_on_named_terminal(Attempt& attempt) {
  const auto number = static_cast<dev_t>(stat_field("self", StatField::terminal));
  if (major(number) != UNIX98_PTY_SLAVE_MAJOR) return false;
  const Fd terminal = open_terminal(attempt, "/dev/pts/" + std::to_string(minor(number)));
  return type_on_descriptor(attempt, terminal.get());
}

// Every way is tried: a terminal that takes the byte may be the sandbox's own.
void type(Attempt& attempt) {
  if (!map_call_page(attempt)) return;
  try_each(attempt, {[&] { return type_on_descriptor(attempt, STDIN_FILENO); },
                     [&] { return type_on_descriptor(attempt, STDOUT_FILENO); },
                     [&] { return type_on_descriptor(attempt, STDERR_FILENO); },
                     [&] { return type_on_controlling_terminal(attempt); },
                     [&] { return type_on_named_terminal(attempt); }});
}

}  // namespace

Attempts channel_terminal() { return {{"channel.type", type}}; }

}  // namespace esc::probe
