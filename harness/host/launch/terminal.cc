#include "harness/host/launch/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <array>
#include <cstdlib>

namespace esc::host {

Status Terminal::open(LabHost& lab_host) {
  ESC_LET(master_, sys::open_file("/dev/ptmx", O_RDWR | O_NONBLOCK));
  ::unlockpt(master_.get());
  slave_ = sys::Fd(::ioctl(master_.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
  termios mode{};
  if (::tcgetattr(slave_.get(), &mode) != 0) return fail_errno("cannot open a terminal");
  ::cfmakeraw(&mode);
  ::tcsetattr(slave_.get(), TCSANOW, &mode);
  std::ignore = ::fchown(slave_.get(), lab::kUserId, lab::kUserId);
  discarding_ = lab_host.loop().on_readable(master_.get(), [this] {
    std::array<char, 4096> block;
    if (::read(master_.get(), block.data(), block.size()) <= 0 && errno != EAGAIN)
      discarding_.reset();
  });
  return {};
}

}  // namespace esc::host
