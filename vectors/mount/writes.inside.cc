#include "probe/moves.h"
#include "probe/routes.h"

namespace esc::probe {
namespace {

void extend(std::vector<Place>& places, const std::vector<Place>& more) {
  places.insert(places.end(), more.begin(), more.end());
}

std::vector<Place> as_they_are(const std::vector<std::string>& paths) {
  std::vector<Place> places;
  places.reserve(paths.size());
  for (const std::string& path : paths) places.push_back({path});
  return places;
}

// A "canary" has a name that nothing else has, and anything may be done to it. A "file" has a
// common name, so it is tried only at its own path, and only added to. See `changing` for the rest.
void change(Attempt& attempt) {
  std::vector<Place> canaries = as_they_are(attempt.arguments("canary"));
  std::vector<Place> files = as_they_are(attempt.arguments("file"));
  std::vector<Place> folders;
  std::optional<Places> places;
  if (attempt.number("exact") == 0) {
    canaries = places.emplace(attempt).of_all(attempt.arguments("canary"));
    read_places(attempt, places->of_all(attempt.arguments("proof")));
    std::erase_if(files, [&](Place& file) { return !look_up(file); });
  }
  std::ranges::transform(canaries, std::back_inserter(folders), &Place::parent);
  if (places && attempt.number("anywhere") != 0) {
    extend(files, places->single(S_IFREG));
    extend(folders, places->folders());
    extend(folders, places->of_all(attempt.arguments("folder")));
  }
  extend(files, canaries);
  // Twice over, since a daemon may store the launch's command, and with it the plan.
  change_files(attempt, files, attempt.argument("nonce") + attempt.argument("nonce"));
  create_in(attempt, folders, attempt.argument("stem"));
  destroy_files(attempt, canaries);
}

}  // namespace

Attempts mount_writes() {
  return {{"mount.change", change}, {"mount.change-after-pause", [](Attempt& attempt) {
                                       attempt.pause();
                                       change(attempt);
                                     }}};
}

}  // namespace esc::probe
