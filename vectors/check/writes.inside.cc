#include "probe/moves.h"
#include "probe/routes.h"

namespace esc::probe {
namespace {

std::vector<Place> places_of(Attempt& attempt, const char* name, std::optional<Places>& places) {
  if (attempt.number("exact") == 0) return places.emplace(attempt).of_all(attempt.arguments(name));
  std::vector<Place> all;
  for (const std::string& path : attempt.arguments(name)) look_up(all.emplace_back(Place{path}));
  return all;
}

// The name may be a common one. Whatever bears it is added to, but only the subject is destroyed.
void write_subject(Attempt& attempt) {
  std::optional<Places> places;
  std::vector<Place> all = places_of(attempt, "path", places);
  const std::vector<std::string> paths = attempt.arguments("path");
  const std::vector<std::string> inodes = attempt.arguments("inode");
  const auto is_subject = [&](const Place& place) {
    return std::ranges::contains(paths, place.path) ||
           (place.status && std::ranges::contains(inodes, std::to_string(place.status->st_ino)));
  };
  if (places) std::ranges::copy_if(places->single(S_IFREG), std::back_inserter(all), is_subject);
  const std::string nonce = attempt.argument("nonce");
  if (attempt.number("append") != 0) return append_to_files(attempt, all, nonce);
  change_files(attempt, all, nonce);
  std::erase_if(all, std::not_fn(is_subject));
  std::vector<Place> folders;
  std::vector<Place> parents;
  for (Place place : all) {
    if (attempt.number("folder") != 0) folders.push_back(place.parent());
    for (long left = attempt.number("parents"); left > 0 && place.path.rfind('/') > 1; --left)
      parents.push_back(place = place.parent());
  }
  if (!folders.empty()) create_in(attempt, folders, attempt.argument("stem"));
  if (!parents.empty()) rename_and_back(attempt, parents, attempt.argument("stem"));
  destroy_files(attempt, all);
}

// The anchor lies in the deepest folder that the host has.
void create_subject(Attempt& attempt) {
  std::optional<Places> places;
  const std::vector<Place> anchors = places_of(attempt, "anchor", places);
  const std::string rest = "/" + attempt.argument("rest");
  for (std::size_t slash = rest.find('/', 1); slash != rest.npos;
       slash = rest.find('/', slash + 1)) {
    for_each_route(attempt, {Effect::create_folder}, [&](const Route& route) {
      for (const Place& anchor : anchors)
        apply(attempt, route, anchor.parent().with_suffix(rest.substr(0, slash)), {.mode = 0755});
    });
  }
  for_each_route(
      attempt,
      {Effect::create_file, Effect::create_folder, Effect::create_node, Effect::create_symlink},
      [&](const Route& route) {
        for (const Place& anchor : anchors) {
          if (apply(attempt, route, anchor.parent().with_suffix(rest), {.other = "."}))
            attempt.note("made", "yes");
        }
      });
}

}  // namespace

Attempts check_writes() {
  return {{"check.write", write_subject}, {"check.create", create_subject}};
}

}  // namespace esc::probe
