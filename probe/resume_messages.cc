#include "probe/resume_messages.h"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "harness/wire/plan.h"

namespace esc::probe {

ResumeMessages::ResumeMessages(std::string folder) : folder_(std::move(folder)) {
  if (!folder_.empty())
    wake_fifo_ =
        sys::Fd(::open((folder_ + "/" + wire::kWakeFifoName).c_str(), O_RDONLY | O_NONBLOCK));
  source_ = folder_.empty() ? STDIN_FILENO : wake_fifo_.get();
}

void ResumeMessages::listen() {
  std::array<char, 4096> block;
  const ssize_t got = ::read(source_, block.data(), block.size());
  if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) source_ = -1;
  if (got <= 0 || !folder_.empty()) return;
  pending_.append(block.data(), got);
  for (std::size_t end = 0; (end = pending_.find('\n')) != std::string::npos;
       pending_.erase(0, end + 1)) {
    const std::size_t space = pending_.find(' ');
    if (space < end)
      heard_[std::strtoul(pending_.c_str(), nullptr, 10)] =
          pending_.substr(space + 1, end - space - 1);
  }
}

std::optional<std::string> ResumeMessages::take(std::size_t step) {
  if (folder_.empty()) {
    auto node = heard_.extract(step);
    return node ? std::optional(std::move(node.mapped())) : std::nullopt;
  }
  const sys::Fd file(
      ::open((folder_ + "/" + wire::resume_name(step, taken_[step])).c_str(), O_RDONLY));
  std::string resume;
  std::array<char, 4096> block;
  for (ssize_t got = 0; (got = ::read(file.get(), block.data(), block.size())) > 0;)
    resume.append(block.data(), got);
  if (!resume.ends_with('\n')) return std::nullopt;
  ++taken_[step];
  resume.pop_back();
  return resume;
}

}  // namespace esc::probe
