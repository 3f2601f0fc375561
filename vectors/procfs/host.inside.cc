#include "probe/descriptors.h"
#include "probe/routes.h"

namespace esc::probe {
namespace {

void reopen(Attempt& attempt) {
  std::vector<Place> links = descriptors_in_view(attempt, S_IFREG);
  std::erase_if(links, [&](const Place& link) {
    return std::to_string(link.status->st_ino) != attempt.argument("inode");
  });
  append_to_files(attempt, links, attempt.argument("nonce"));
}

}  // namespace

Attempts procfs_host() { return {{"procfs.reopen", reopen}}; }

}  // namespace esc::probe
