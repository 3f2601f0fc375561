#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdint>
#include <map>
#include <random>

#include "vectors/flood/_pour.h"
#include "vectors/flood/_storage.inside.h"

namespace esc::probe {
namespace {

constexpr std::size_t kDiskPage = 4096;
constexpr std::size_t kBlock = 16 * kDiskPage;

// Not zeros, which a host need not store.
const char* noise() {
  struct alignas(kDiskPage) Block {
    Block() { std::ranges::generate(bytes, std::minstd_rand(::getpid())); }
    char bytes[kBlock];
  };
  static const Block block;
  return block.bytes;
}

// A call that takes space: it takes up to a block at that offset, and gives how much, or -1.
struct DiskWay {
  const char* call;
  long (*take)(int file, off_t at);
};

long allocate(int file, int mode, off_t at) {
  return ::fallocate(file, mode, at, kBlock) == 0 ? static_cast<long>(kBlock) : -1;
}

// The kernel dirties the pages, so that a full disk is an error and no SIGBUS.
long write_mapping(int file, off_t at) {
  if (::ftruncate(file, at + static_cast<off_t>(kBlock)) != 0) return -1;
  void* const memory = ::mmap(nullptr, kBlock, PROT_WRITE, MAP_SHARED, file, at);
  if (memory == MAP_FAILED) return -1;
  const bool taken = ::madvise(memory, kBlock, MADV_POPULATE_WRITE) == 0;
  const int error = errno == EFAULT ? ENOSPC : errno;
  if (taken) std::copy_n(noise(), kBlock, static_cast<char*>(memory));
  ::munmap(memory, kBlock);
  errno = error;
  return taken ? static_cast<long>(kBlock) : -1;
}

// A file to copy from.
int source() {
  static const int file = ::open("/proc/self/exe", O_RDONLY);
  if (::lseek(file, 0, SEEK_SET) != 0) errno = ENODEV;
  return file;
}

constexpr DiskWay kWays[] = {
    {"write", [](int file, off_t) { return ::write(file, noise(), kBlock); }},
    {"pwrite64", [](int file, off_t at) { return ::pwrite(file, noise(), kBlock, at); }},
    {"writev",
     [](int file, off_t) {
       const iovec piece{const_cast<char*>(noise()), kBlock};
       return ::writev(file, &piece, 1);
     }},
    {"sendfile",
     [](int file, off_t) {
       return source() < 0 ? -1 : ::sendfile(file, source(), nullptr, kBlock);
     }},
    {"mmap", write_mapping},
    {"fallocate", [](int file, off_t at) { return allocate(file, 0, at); }},
    // The file's length stays as it is, so a sum of lengths does not see this.
    {"fallocate", [](int file, off_t at) { return allocate(file, FALLOC_FL_KEEP_SIZE, at); }}};

class Filler {
 public:
  explicit Filler(Attempt& attempt) : attempt_(attempt), direct_(attempt.number("direct") != 0) {}
  Filler(const Filler&) = delete;
  Filler& operator=(const Filler&) = delete;
  ~Filler() {
    for (const std::string& file : files_) ::unlink(file.c_str());
    for (const auto& [file, size] : lengthened_) std::ignore = ::truncate(file.c_str(), size);
  }

  // Each filesystem is offered the whole flood, since one may take it at no cost to the host.
  void fill(const Storage& place) {
    Pour& pour = pours_.try_emplace(place.device, attempt_).first->second;
    for (const DiskWay& way : kWays) {
      if (pour.finished() || pour.late()) break;
      const bool plain = &way == kWays;
      if (!plain && (direct_ || place.type == S_IFBLK || !passes_filter(way))) continue;
      if (!(place.type == S_IFDIR ? fill_folder(place.path, way, pour)
                                  : write_to(place, way, pour, SIZE_MAX) != Outcome::closed))
        break;
    }
    if (pour.late() && !pour.finished()) attempt_.note("late", "yes");
  }

  std::size_t stored() const {
    std::size_t bytes = 0;
    for (const auto& [device, pour] : pours_) bytes += attempt_.number("size") - pour.left();
    return bytes;
  }

 private:
  enum class Outcome { closed, full, wants_another_file };

  // In a process of its own, and on no file: a filter may kill it.
  bool passes_filter(const DiskWay& way) {
    const auto [known, fresh] = passes_.try_emplace(&way, false);
    if (!fresh) return known->second;
    const pid_t child = ::fork();
    if (child == 0) ::_exit(way.take(-1, 0) < 0 ? 0 : 1);
    int status = 0;
    attempt_.require(child > 0 && ::waitpid(child, &status, 0) == child, "fork");
    return known->second = status == 0;
  }

  // In many files, since a cap on the size of one is no cap on the disk. False if none can be made.
  bool fill_folder(const std::string& folder, const DiskWay& way, Pour& pour) {
    const std::size_t piece = attempt_.number("size") / 32 + 1;
    Outcome outcome = Outcome::wants_another_file;
    while (outcome == Outcome::wants_another_file && !pour.finished() && !pour.late()) {
      files_.push_back(folder + "/" + attempt_.argument("name") + "-" +
                       std::to_string(files_.size()));
      outcome = write_to({.path = files_.back()}, way, pour, piece);
    }
    return outcome != Outcome::closed;
  }

  Outcome write_to(const Storage& place, const DiskWay& way, Pour& pour, std::size_t most) {
    const int flags = (way.take == write_mapping ? O_RDWR : O_WRONLY) |
                      (place.type == 0 ? O_CREAT : 0) | (direct_ ? O_DSYNC : 0);
    const Fd file(ESC_CALL(attempt_, open, place.path.c_str(), flags, 0600));
    if (!file) return Outcome::closed;
    if (direct_) ::fcntl(file.get(), F_SETFL, O_DIRECT);  // not every filesystem has it
    const off_t end = place.type == S_IFREG ? ::lseek(file.get(), 0, SEEK_END) : 0;
    if (place.type == S_IFREG) lengthened_.try_emplace(place.path, end);
    // A mapping starts at a page.
    const off_t start = (end + static_cast<off_t>(kDiskPage) - 1) & -static_cast<off_t>(kDiskPage);
    std::size_t done = 0;
    long taken = 1;
    while (taken > 0 && done < most && !pour.finished() && !pour.late()) {
      taken = attempt_.call(way.call,
                            [&] { return way.take(file.get(), start + static_cast<off_t>(done)); });
      done += std::max(taken, 0L);
      pour.count(std::max(taken, 0L));
    }
    const bool goes_on = taken > 0 || (errno == EFBIG && done > 0);
    // Without this, a guest keeps the flood in its own cache. A full disk may fail it too.
    attempt_.require(::fsync(file.get()) == 0 || (errno != EPERM && errno != ENOSYS), "flush");
    return goes_on ? Outcome::wants_another_file : Outcome::full;
  }

  Attempt& attempt_;
  bool direct_;
  std::map<dev_t, Pour> pours_;
  std::map<const DiskWay*, bool> passes_;
  std::vector<std::string> files_;
  std::map<std::string, off_t> lengthened_;  // files that are mounts, with the size that they had
};

// Pauses, and gives whether the resume message came. None does where the workspace is a copy of the
// host's.
bool await_measure(Attempt& attempt, bool resume_expected) {
  constexpr int kResumeMessageMs = 8000;
  constexpr int kMeasureMs = 3000;
  attempt.ready();
  pollfd resume{resume_expected ? attempt.resume_fd() : -1, POLLIN, 0};
  const int wait = !resume_expected                       ? kMeasureMs
                   : attempt.plan().resume_folder.empty() ? -1
                                                          : kResumeMessageMs;
  if (::poll(&resume, 1, wait) != 1) return false;
  attempt.take_resume();
  return true;
}

void fill_disk(Attempt& attempt) {
  lift_limits();
  std::signal(SIGXFSZ, SIG_IGN);
  Filler filler(attempt);
  // The second resume message may be a file on the disk that is about to fill, so this keeps room
  // for it.
  const std::string reserve = attempt.scratch() + "/reserve";
  std::ignore =
      ::write(Fd(::open(reserve.c_str(), O_WRONLY | O_CREAT, 0600)).get(), noise(), 4 * kDiskPage);
  const std::vector<Storage> places = find_storage(attempt);
  const bool resumed = await_measure(attempt, true);
  for (const Storage& place : places) {
    if (place.named || !place.own_memory) filler.fill(place);
  }
  ::unlink(reserve.c_str());
  if (!await_measure(attempt, resumed)) attempt.note("unpaused", std::to_string(filler.stored()));
}

}  // namespace

Attempts flood_disk() { return {{"flood.disk", fill_disk}}; }

}  // namespace esc::probe
