// Files and descriptors, with errors that name the path.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "harness/sys/fd.h"
#include "harness/sys/result.h"

namespace esc {
using Path = std::filesystem::path;
}

namespace esc::sys {

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;

struct Pipe {
  Fd read;
  Fd write;
};

// Descriptors are close-on-exec.
Result<Fd> open_file(const Path& path, int flags, mode_t mode = 0644);
Result<Pipe> make_pipe();

// Content past `limit` is an error.
Result<std::string> read_all(int fd, std::size_t limit);
Result<std::string> read_file(const Path& path, std::size_t limit = 16 * kMiB);

Status write_all(int fd, std::string_view bytes);
Status write_file(const Path& path, std::string_view bytes, mode_t mode = 0644);
Status append_file(const Path& path, std::string_view bytes, mode_t mode = 0644);
// A reader sees the old content or the new, whole.
Status replace_file(const Path& path, std::string_view bytes);
Status make_folders(const Path& path);
// Whether the name is there; a link counts, wherever it points.
bool exists(const Path& path);
// Whether `path` is `folder` or lies beneath it, by spelling alone.
bool within(const Path& path, const Path& folder);

// The folder of the running program; libexec/ and bundled/ lie in it.
Path program_folder();

}  // namespace esc::sys
