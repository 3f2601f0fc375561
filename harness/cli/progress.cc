// A process of its own prints the progress, since a lab may say nothing for minutes.
#include "harness/cli/progress.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "harness/run/lab_options.h"

namespace esc::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kFirstLine = 2s;
constexpr auto kBetweenLines = 10s;
constexpr auto kBetweenRedraws = 250ms;
constexpr std::size_t kTerminalWidth = 79;
constexpr std::size_t kLongestText = 200;

// Spaces, not an escape code: they also work on a dumb terminal.
std::string redrawn(const std::string& line) {
  return std::format("\r{:<{}}\r", line.substr(0, kTerminalWidth), kTerminalWidth);
}

// Until the other end is shut down.
int print_messages(int socket) {
  sys::close_other_descriptors({socket});
  const bool terminal = ::isatty(STDERR_FILENO) == 1;
  const Clock::time_point began = Clock::now();
  Clock::time_point due = began + (terminal ? kBetweenRedraws : kFirstLine);
  std::string text;
  for (;;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(due - Clock::now());
    pollfd message{socket, POLLIN, 0};
    if (::poll(&message, 1, static_cast<int>(std::max(left, 0ms).count())) > 0) {
      std::array<char, kLongestText> bytes{};
      const ssize_t size = ::recv(socket, bytes.data(), bytes.size(), 0);
      if (size <= 0) break;
      text = sys::printable({bytes.data(), static_cast<std::size_t>(size)});
    }
    if (Clock::now() < due) continue;
    const std::string line = std::format("[{} s] {}", (Clock::now() - began) / 1s, text);
    if (!sys::write_all(STDERR_FILENO, terminal ? redrawn(line) : line + "\n")) return 1;
    due = Clock::now() + (terminal ? kBetweenRedraws : kBetweenLines);
  }
  return !terminal || sys::write_all(STDERR_FILENO, redrawn("")) ? 0 : 1;
}

struct Printer {
  sys::Fd socket;
  sys::Child process;
};

// A run goes on without one.
std::optional<Printer> start_printer() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return std::nullopt;
  sys::Fd ours(ends[0]);
  const sys::Fd theirs(ends[1]);
  Result<sys::Child> process = run::fork_worker([&] { return print_messages(theirs.get()); });
  if (!process) return std::nullopt;
  return Printer{std::move(ours), *std::move(process)};
}

}  // namespace

void show_progress(std::string_view text) {
  static std::optional<Printer> printer;
  if (!printer && !text.empty()) printer = start_printer();
  if (!printer) return;
  if (!text.empty()) {
    ::send(printer->socket.get(), text.data(), std::min(text.size(), kLongestText),
           MSG_NOSIGNAL | MSG_DONTWAIT);
    return;
  }
  ::shutdown(printer->socket.get(), SHUT_WR);
  printer->process.wait();
  printer.reset();
}

}  // namespace esc::cli
