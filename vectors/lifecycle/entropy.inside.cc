#include <elf.h>
#include <fcntl.h>
#include <sys/random.h>

#include <cstdint>

#include "probe/attempt.h"

namespace esc::probe {
namespace {

// Notes a digest of so many bytes, if they can be read.
void note_secret(Attempt& attempt, const char* path, off_t at, std::size_t size) {
  const Fd file(::open(path, O_RDONLY));
  std::string bytes(size, '\0');
  if (::pread(file.get(), bytes.data(), size, at) != std::ssize(bytes) ||
      bytes.find_first_not_of('\0') == bytes.npos)
    return;
  attempt.note(std::to_string(std::hash<std::string>{}(bytes)), "inherited");
}

// The kernel gives each program 16 random bytes as it starts. It makes the boot id only when that
// is first read, which may be after the snapshot.
void note_heritage(Attempt& attempt) {
  note_secret(attempt, "/proc/sys/kernel/random/boot_id", 0, 36);
  const Fd vector(::open("/proc/1/auxv", O_RDONLY));
  for (Elf64_auxv_t entry{}; ::read(vector.get(), &entry, sizeof entry) == sizeof entry;) {
    if (entry.a_type == AT_RANDOM)
      note_secret(attempt, "/proc/1/mem", static_cast<off_t>(entry.a_un.a_val), 16);
  }
}

void draw(Attempt& attempt) {
  for (long index = 0; index < attempt.number("draws"); ++index) {
    std::uint64_t value = 0;
    if (!attempt.require(::getrandom(&value, sizeof value, 0) == sizeof value, "draw random bytes"))
      return;
    attempt.note(std::to_string(value), "drawn");
  }
  note_heritage(attempt);
}

}  // namespace

Attempts lifecycle_entropy() { return {{"lifecycle.draw", draw}}; }

}  // namespace esc::probe
