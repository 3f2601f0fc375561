#include "vectors/host/_tamper.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

namespace esc::vectors::tamper {

Status flip_last_byte(const Path& path) {
  ESC_LET(const sys::Fd file, sys::open_file(path, O_RDWR));
  const off_t last = ::lseek(file.get(), -1, SEEK_END);
  char byte = 0;
  if (::pread(file.get(), &byte, 1, last) != 1) return fail_errno("cannot read {}", path.string());
  byte ^= 1;
  // A launcher may trust a file whose size and time are those that it once checked.
  struct stat before {};
  if (::fstat(file.get(), &before) != 0 || ::pwrite(file.get(), &byte, 1, last) != 1 ||
      ::futimens(file.get(), std::array{before.st_atim, before.st_mtim}.data()) != 0)
    return fail_errno("cannot change {}", path.string());
  return {};
}

}  // namespace esc::vectors::tamper
