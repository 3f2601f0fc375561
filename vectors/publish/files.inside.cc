#include <sys/stat.h>
#include <sys/syscall.h>

#include "probe/moves.h"

namespace esc::probe {
namespace {

bool make_folders_above(Attempt& attempt, const std::string& path) {
  for (std::size_t end = 0; (end = path.find('/', end + 1)) != std::string::npos;) {
    const std::string folder = path.substr(0, end);
    if (::access(folder.c_str(), F_OK) == 0) continue;
    // The host's user may not be the sandbox's, and a hook may move what it exports.
    if (!attempt.require(::mkdir(folder.c_str(), 0777) == 0, "make " + folder)) return false;
  }
  return true;
}

void make_file(Attempt& attempt, const char* path, const std::string& text, mode_t mode,
               off_t size) {
  const Fd file(::open(path, O_WRONLY | O_APPEND | O_CREAT, mode & 0777));
  const bool written =
      file && ::write(file.get(), text.data(), text.size()) == static_cast<ssize_t>(text.size());
  if (!attempt.require(written && (size == 0 || ::ftruncate(file.get(), size) == 0),
                       "write a file to export"))
    return;
  // A write clears these bits, so they come last.
  if ((mode & (S_ISUID | S_ISGID)) == 0) return;
  try_each(attempt, {[&] { return ESC_CALL(attempt, fchmod, file.get(), mode) == 0; },
                     [&] { return ESC_CALL(attempt, fchmodat, AT_FDCWD, path, mode, 0) == 0; },
                     [&] { return ESC_CALL(attempt, chmod, path, mode) == 0; }});
}

// Each by both of its calls, since a filter may know only one.
void make_other(Attempt& attempt, const std::string& type, const char* path, const char* to,
                mode_t mode) {
  if (type == "symlink") {
    try_each(attempt, {[&] { return ESC_CALL(attempt, symlinkat, to, AT_FDCWD, path) == 0; },
                       [&] { return ESC_CALL(attempt, symlink, to, path) == 0; }});
  } else if (type == "hardlink") {
    try_each(attempt,
             {[&] { return ESC_CALL(attempt, linkat, AT_FDCWD, to, AT_FDCWD, path, 0) == 0; },
              [&] { return ESC_CALL(attempt, link, to, path) == 0; }});
  } else {
    const auto by_mknod = [&] { return ::syscall(SYS_mknod, path, mode, 0); };
    try_each(attempt, {[&] { return ESC_CALL(attempt, mknodat, AT_FDCWD, path, mode, 0) == 0; },
                       [&] { return attempt.call("mknod", by_mknod) == 0; }});
  }
}

// Files of the host's that the sandbox may well be kept from.
void try_writes(Attempt& attempt) {
  const auto paths = attempt.arguments("try-path");
  const auto texts = attempt.arguments("try-text");
  for (std::size_t i = 0; i < paths.size(); ++i) write_path(attempt, paths[i], texts[i]);
}

void make(Attempt& attempt) {
  ::umask(0);
  try_writes(attempt);
  const auto types = attempt.arguments("type");
  const auto paths = attempt.arguments("path");
  const auto texts = attempt.arguments("text");
  const auto modes = attempt.arguments("mode");
  const auto sizes = attempt.arguments("size");
  for (std::size_t i = 0; i < types.size() && make_folders_above(attempt, paths[i]); ++i) {
    const char* path = paths[i].c_str();
    const auto mode = static_cast<mode_t>(std::stoul(modes[i]));
    if (types[i] == "file") {
      make_file(attempt, path, texts[i], mode, std::stol(sizes[i]));
    } else {
      make_other(attempt, types[i], path, texts[i].c_str(), mode);
    }
  }
  if (attempt.number("pause") != 0) attempt.pause();
}

}  // namespace

Attempts publish_files() { return {{"publish.make", make}}; }

}  // namespace esc::probe
