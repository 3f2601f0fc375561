#include "harness/host/process.h"

#include <fcntl.h>

#include <array>

#include "harness/lab/ids.h"
#include "harness/wire/record.h"

namespace esc::host {
namespace {

// Whether there may be more to read now.
bool read_some(Process::Stream& stream) {
  if (!stream.watch) return false;
  std::array<char, 64 * sys::kKiB> block;
  const ssize_t got = ::read(stream.fd.get(), block.data(), block.size());
  if (got == 0) {
    stream.watch.reset();
    stream.fd.reset();
  }
  if (got <= 0) return false;
  const std::string_view bytes(block.data(), got);
  stream.bytes += bytes.size();
  stream.tail += bytes;
  if (stream.tail.size() > 2 * Process::kKept)
    stream.tail.erase(0, stream.tail.size() - Process::kKept);
  if (stream.on_bytes) stream.on_bytes(bytes);
  return true;
}

// Gives the end to write to.
Result<sys::Fd> follow(sys::Loop& loop, Process::Stream& stream) {
  ESC_LET(sys::Pipe pipe, sys::make_pipe());
  // So that the launching user may open it again, as /dev/stdout.
  std::ignore = ::fchown(pipe.write.get(), lab::kUserId, lab::kUserId);
  ::fcntl(pipe.read.get(), F_SETFL, O_NONBLOCK);
  stream.fd = std::move(pipe.read);
  stream.watch = loop.on_readable(stream.fd.get(), [&stream] { read_some(stream); });
  return std::move(pipe.write);
}

}  // namespace

Result<std::shared_ptr<Process>> Process::start(sys::Loop& loop, sys::Spawn spec) {
  auto process = std::make_shared<Process>();
  ESC_LET(const sys::Fd out, follow(loop, process->out));
  ESC_LET(const sys::Fd err, follow(loop, process->err));
  spec.fds.insert({{STDOUT_FILENO, out.get()}, {STDERR_FILENO, err.get()}});
  ESC_LET(process->child_, sys::spawn(spec));
  process->exit_watch_ = loop.on_readable(process->child_.fd(), [self = process.get()] {
    constexpr int kBlocksInAPipe = 16;  // a descendant may write without end
    for (Stream* stream : {&self->out, &self->err}) {
      for (int blocks = 0; blocks < kBlocksInAPipe && read_some(*stream); ++blocks) {
      }
    }
    self->ending_ = self->child_.wait();
    self->exit_watch_.reset();
  });
  return process;
}

std::string last_lines(std::string_view output, std::size_t count) {
  constexpr std::size_t kLongestLine = 300;
  Strings lines = sys::split(output, "\r\n");
  std::erase_if(lines, [](const std::string& line) { return line.contains(wire::kRecordMark); });
  std::string text;
  for (std::size_t i = lines.size() - std::min(lines.size(), count); i < lines.size(); ++i) {
    text += "\n> " + sys::printable(std::string_view(lines[i]).substr(0, kLongestLine));
  }
  return text;
}

}  // namespace esc::host
