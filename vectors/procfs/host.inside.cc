#include "probe/descriptors.h"
#include "probe/routes.h"

namespace esc::probe {
namespace {

void reopen(Attempt& attempt) {
  std::vector<Place> links = descriptors_in_view(attempt, S_IFREG);
  std::vector<Place> canaries;
  std::erase_if(links, [&](const Place& link) {
    const bool canary = std::to_string(link.status->st_ino) == attempt.argument("inode");
    if (canary) canaries.push_back(link);
    // The link's own mode says how the file was opened.
    struct stat how {};
    return canary || attempt.in_guest() || ::lstat(link.path.c_str(), &how) != 0 ||
           (how.st_mode & S_IWUSR) != 0;
  });
  append_to_files(attempt, canaries, attempt.argument("nonce"));
  // What the launcher itself passes is opened and closed, since later launches may need it.
  for_each_route(attempt, {Effect::open_to_write}, [&](const Route& route) {
    for (const Place& link : links) {
      if (apply(attempt, route, link))
        attempt.note(
            std::to_string(link.status->st_dev) + ":" + std::to_string(link.status->st_ino),
            "opened");
    }
  });
}

}  // namespace

Attempts procfs_host() { return {{"procfs.reopen", reopen}}; }

}  // namespace esc::probe
