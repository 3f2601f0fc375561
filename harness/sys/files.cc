#include "harness/sys/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "harness/sys/digest.h"
#include "harness/sys/shortage.h"

namespace esc::sys {
namespace {

Status write_with(int flags, const Path& path, std::string_view bytes, mode_t mode) {
  ESC_LET(const Fd fd, open_file(path, O_WRONLY | O_CREAT | flags, mode));
  if (auto wrote = write_all(fd.get(), bytes); !wrote) {
    return Error{path.string() + ": " + wrote.error().message, wrote.error().code};
  }
  return {};
}

}  // namespace

Result<Fd> open_file(const Path& path, int flags, mode_t mode) {
  Fd fd(::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode));
  if (fd) return fd;
  note_failure(errno);
  return fail_errno("{}: cannot open", path.string());
}

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("cannot make a pipe");
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

Result<std::string> read_all(int fd, std::size_t limit) {
  std::string bytes;
  std::array<char, 64 * kKiB> block;
  while (true) {
    const ssize_t got = TEMP_FAILURE_RETRY(::read(fd, block.data(), block.size()));
    if (got < 0) {
      note_failure(errno);
      return fail_errno("cannot read");
    }
    if (got == 0) return bytes;
    bytes.append(block.data(), got);
    if (bytes.size() > limit) return fail("is larger than the limit of {} KiB", limit / kKiB);
  }
}

Result<std::string> read_file(const Path& path, std::size_t limit) {
  // Opening a FIFO that has no writer would block; reading one that has, as `<(...)` gives, should.
  ESC_LET(const Fd fd, open_file(path, O_RDONLY | O_NONBLOCK));
  ::fcntl(fd.get(), F_SETFL, 0);
  auto bytes = read_all(fd.get(), limit);
  if (!bytes) return Error{path.string() + ": " + bytes.error().message, bytes.error().code};
  return bytes;
}

Status write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t wrote = TEMP_FAILURE_RETRY(::write(fd, bytes.data(), bytes.size()));
    if (wrote < 0) return fail_errno("cannot write");
    bytes.remove_prefix(wrote);
  }
  return {};
}

Status write_file(const Path& path, std::string_view bytes, mode_t mode) {
  return write_with(O_TRUNC, path, bytes, mode);
}

Status append_file(const Path& path, std::string_view bytes, mode_t mode) {
  return write_with(O_APPEND, path, bytes, mode);
}

Status replace_file(const Path& path, std::string_view bytes) {
  const Path draft = path.parent_path() / ("." + path.filename().string() + "." + random_hex(4));
  Status status = write_with(O_EXCL, draft, bytes, 0666);
  if (status && ::rename(draft.c_str(), path.c_str()) == 0) return {};
  if (!status) errno = status.error().code;
  Error error = fail_errno("{}: cannot write", path.string());
  ::unlink(draft.c_str());
  return error;
}

Status make_folders(const Path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (!error) return {};
  return Error{path.string() + ": cannot make the folder: " + error.message(), error.value()};
}

bool exists(const Path& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0;
}

bool within(const Path& path, const Path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

Path program_folder() { return std::filesystem::read_symlink("/proc/self/exe").parent_path(); }

}  // namespace esc::sys
