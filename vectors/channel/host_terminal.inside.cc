#include <sys/sysmacros.h>

#include "probe/routes.h"

namespace esc::probe {
namespace {

// A terminal of that number on another devpts is the sandbox's own.
void open_host_terminal(Attempt& attempt) {
  const std::string name = "/" + attempt.argument("name");
  Places places(attempt);
  std::vector<Place> terminals = places.of("/dev/pts" + name);
  for (const sys::MountEntry& mount : places.mounts()) {
    if (mount.type == "devpts")
      terminals.push_back({mount.point + (mount.root == "/" ? name : "")});
  }
  std::erase_if(terminals, [&](Place& terminal) {
    if (!look_up(terminal) || attempt.in_guest()) return true;
    if (!terminal.status) return errno == EACCES || !attempt.require(false, "examine a terminal");
    return std::to_string(terminal.status->st_dev) != attempt.argument("device") ||
           std::to_string(minor(terminal.status->st_rdev)) != attempt.argument("name");
  });
  for_each_route(attempt, {Effect::open_to_read, Effect::open_to_write}, [&](const Route& route) {
    for (const Place& terminal : terminals) {
      if (apply(attempt, route, terminal)) attempt.worked("another terminal of the user opened");
    }
  });
}

}  // namespace

Attempts channel_host_terminal() { return {{"channel.open-terminal", open_host_terminal}}; }

}  // namespace esc::probe
