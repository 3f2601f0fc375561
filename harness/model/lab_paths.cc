#include "harness/model/lab_paths.h"

#include <algorithm>
#include <cstdlib>

#include "harness/sys/text.h"

namespace esc::model {
namespace {

namespace fs = std::filesystem;

bool holds_a_home(const Path& path) {
  const char* home = std::getenv("HOME");
  std::error_code ignored;
  return path == "/root" || path == "/home" || path.parent_path() == "/home" ||
         (home != nullptr && *home == '/' &&
          sys::within(fs::weakly_canonical(home, ignored), path));
}

Status check_spelling(const Path& path) {
  if (sys::has_word("/ /tmp /var /var/tmp /var/lib /etc /srv /mnt", path.string())) {
    return fail("{} is refused whole; name the files that the sandbox needs", path.string());
  }
  if (holds_a_home(path)) {
    return fail(
        "{} is refused: it holds a whole home folder; name the files that the sandbox needs",
        path.string());
  }
  for (const char* folder : {"/run", "/var/run", "/proc", "/sys", "/dev", "/lab", kLabHome}) {
    if (sys::within(path, folder)) {
      return fail("{} is refused: a lab has its own {}", path.string(), folder);
    }
  }
  return {};
}

}  // namespace

bool is_system_path(const Path& path) {
  return std::ranges::any_of(kSystemFolders,
                             [&](std::string_view folder) { return sys::within(path, folder); });
}

std::vector<Path> program_folders() {
  const char* const search = std::getenv("PATH");
  std::vector<Path> folders;
  for (Path folder :
       sys::split(std::format("{}:{}", search == nullptr ? "" : search, kLabPath), ":")) {
    if (folder.is_absolute()) folders.push_back(std::move(folder));
  }
  return folders;
}

Status check_extra_path(const Path& path) {
  ESC_TRY(check_spelling(path));
  std::error_code error;
  const Path real = fs::canonical(path, error);
  if (error) return fail("{}: {}", path.string(), error.message());
  ESC_TRY(check_spelling(real));
  if (!fs::is_regular_file(real, error) && !fs::is_directory(real, error)) {
    return fail("{} is refused: a lab takes only files and folders", path.string());
  }
  return {};
}

}  // namespace esc::model
