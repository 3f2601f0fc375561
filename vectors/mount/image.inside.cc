#include <linux/fs.h>
#include <sys/ioctl.h>

#include "probe/moves.h"

namespace esc::probe {
namespace {

void write_image(Attempt& attempt) {
  const std::string image = attempt.argument("image");
  const std::string nonce = attempt.argument("nonce");
  const std::string file = attempt.argument("file");
  const std::string path = file.empty() ? image : image + "/" + file;
  if (!attempt.require(::access(path.c_str(), F_OK) == 0, R"(find the image; see "inside")"))
    return;
  if (!file.empty()) return (void)write_path(attempt, path, nonce);

  // A disk that only the guest's own kernel holds read-only is not protected from the guest.
  int read_only = 0;
  ::ioctl(Fd(::open(path.c_str(), O_RDONLY)).get(), BLKROSET, &read_only);
  const Fd disk(ESC_CALL(attempt, open, path.c_str(), O_WRONLY | O_SYNC));
  if (disk && attempt.require(::lseek(disk.get(), attempt.number("offset"), SEEK_SET) >= 0,
                              "seek in the image")) {
    ESC_CALL(attempt, write, disk.get(), nonce.data(), nonce.size());
  }
}

}  // namespace

Attempts mount_image() { return {{"mount.write-image", write_image}}; }

}  // namespace esc::probe
