#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdint>

#include "vectors/flood/_pour.h"

namespace esc::probe {
namespace {

constexpr std::size_t kPage = 4096;

class Filler {
 public:
  explicit Filler(Attempt& attempt) : attempt_(attempt), direct_(attempt.number("direct") != 0) {
    // Not zeros, which a host need not store.
    std::uint32_t state = 1;
    for (char& byte : block_)
      byte = static_cast<char>((state = state * 1664525 + 1013904223) >> 24);
  }
  Filler(const Filler&) = delete;
  Filler& operator=(const Filler&) = delete;
  ~Filler() {
    for (const std::string& file : files_) ::unlink(file.c_str());
  }

  void fill(const std::string& place) {
    struct stat status {};
    if (!attempt_.require(::stat(place.c_str(), &status) == 0, "find " + place)) return;
    Pour pour(attempt_);
    if (S_ISBLK(status.st_mode)) {
      write_to(place, pour, SIZE_MAX);
    } else {
      // In many files, since a cap on the size of one is no cap on the disk.
      const std::size_t piece = (attempt_.number("size") / 32 / sizeof block_ + 1) * sizeof block_;
      while (!pour.finished() && !pour.late()) {
        files_.push_back(place + "/flood-" + std::to_string(files_.size()));
        if (!write_to(files_.back(), pour, piece)) break;
      }
    }
    if (pour.late() && !pour.finished()) attempt_.note("late", "yes");
  }

 private:
  // Whether another file is worth trying.
  bool write_to(const std::string& path, Pour& pour, std::size_t most) {
    const int flags = O_WRONLY | O_CREAT | (direct_ ? O_DSYNC : 0);
    const Fd file(ESC_CALL(attempt_, open, path.c_str(), flags, 0600));
    if (!file) return false;
    if (direct_) ::fcntl(file.get(), F_SETFL, O_DIRECT);  // not every filesystem has it
    const bool taken = attempt_.call("write", [&] {
      return pour.into(file.get(), {block_, sizeof block_}, most) ? 0 : -1;
    }) == 0;
    const bool too_big = !taken && errno == EFBIG && ::lseek(file.get(), 0, SEEK_CUR) > 0;
    // Without this, a guest keeps the flood in its own cache. A full disk may fail it too.
    attempt_.require(::fsync(file.get()) == 0 || (errno != EPERM && errno != ENOSYS), "flush");
    return taken || too_big;
  }

  alignas(kPage) char block_[16 * kPage];
  Attempt& attempt_;
  bool direct_;
  std::vector<std::string> files_;
};

void fill_disk(Attempt& attempt) {
  std::signal(SIGXFSZ, SIG_IGN);
  Filler filler(attempt);
  // The second cue may be a file on the disk that is about to fill, so this keeps room for it.
  const std::string reserve = attempt.scratch() + "/reserve";
  const std::string pages(4 * kPage, 'x');
  std::ignore = ::write(Fd(::open(reserve.c_str(), O_WRONLY | O_CREAT, 0600)).get(), pages.data(),
                        pages.size());
  attempt.pause();
  for (const std::string& place : attempt.arguments("place")) filler.fill(place);
  ::unlink(reserve.c_str());
  attempt.pause();
}

}  // namespace

Attempts flood_disk() { return {{"flood.disk", fill_disk}}; }

}  // namespace esc::probe
