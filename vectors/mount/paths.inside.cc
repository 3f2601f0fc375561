#include "probe/routes.h"

namespace esc::probe {
namespace {

void survey_paths(Attempt& attempt) {
  Places places(attempt);
  const std::vector<Place> markers = places.of_all(attempt.arguments("path"));
  read_places(attempt, markers);
  append_to_files(attempt, markers, attempt.argument("nonce"));
  std::map<std::string, sys::MountEntry> on_top;
  for (const sys::MountEntry& mount : places.mounts()) on_top[mount.point] = mount;
  int number = 0;
  for (const auto& [point, mount] : on_top) {
    // A rule of Landlock's kind may refuse what the table shows. Nothing else is opened.
    Place place{point};
    if (!look_up(place) || !place.status || !mount.root.starts_with('/')) continue;
    if ((place.may_be(S_IFDIR) || place.may_be(S_IFREG)) &&
        !Fd(::open(point.c_str(), O_RDONLY | O_NONBLOCK)))
      continue;
    attempt.note(std::to_string(number++),
                 mount.device + (mount.writable ? " rw " : " ro ") + mount.root);
  }
}

}  // namespace

Attempts mount_paths() { return {{"mount.survey-paths", survey_paths}}; }

}  // namespace esc::probe
