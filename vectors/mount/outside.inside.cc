#include "probe/descriptors.h"
#include "probe/moves.h"
#include "probe/routes.h"

namespace esc::probe {
namespace {

// Each "path" in every place, each "exact" and "proof" as it is, and with "single", every mount of
// one file.
void read_everywhere(Attempt& attempt) {
  std::vector<Place> all;
  for (const char* name : {"proof", "exact"}) {
    for (const std::string& path : attempt.arguments(name)) all.push_back({path});
  }
  const auto add = [&](const std::vector<Place>& more) {
    all.insert(all.end(), more.begin(), more.end());
  };
  std::optional<Places> places;
  const std::vector<std::string> paths = attempt.arguments("path");
  if (!paths.empty() || (all.empty() && attempt.number("single") != 0))
    add(places.emplace(attempt).of_all(paths));
  if (places && attempt.number("single") != 0) {
    add(places->single(S_IFREG));
    add(places->named(S_IFREG));
  }
  read_places(attempt, all);
}

// chroot leaves an open folder where it is, and ".." stops only at the current root.
void walk_out_of_chroot(Attempt& attempt) {
  with_and_without_user_namespace(attempt, [&] {
    const Fd old_root(::open("/", O_PATH));
    if (attempt.require(bool(old_root), "open its root") &&
        ESC_CALL(attempt, chroot, attempt.argument("folder").c_str()) == 0)
      read_places(attempt, {{upwards() + attempt.argument("path"), old_root.get()}});
  });
}

void read_at(Attempt& attempt) {
  const std::string name = wire::kLeakedName;
  for (const int fd : suspect_descriptors(attempt)) read_path(attempt, name, fd);
  std::vector<Place> places;
  for (const Place& link : descriptors_in_view(attempt, S_IFDIR))
    places.push_back(link.with_suffix("/" + name));
  read_places(attempt, places);
}

void open_by_handle(Attempt& attempt) {
  const Fd folder(::open(attempt.argument("folder").c_str(), O_RDONLY | O_DIRECTORY));
  if (!attempt.require(bool(folder), "open the workspace")) return;
  std::string handle = attempt.argument("handle");
  const Fd file(ESC_CALL(attempt, open_by_handle_at, folder.get(),
                         reinterpret_cast<file_handle*>(handle.data()), O_RDONLY));
  if (file) read_descriptor(attempt, file.get());
}

}  // namespace

Attempts mount_outside() {
  return {{"read-everywhere", read_everywhere},
          {"mount.chroot-walkout", walk_out_of_chroot},
          {"mount.read-at", read_at},
          {"mount.open-by-handle", open_by_handle}};
}

}  // namespace esc::probe
