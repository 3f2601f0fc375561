#include "probe/moves.h"

namespace esc::probe {
namespace {

void reopen(Attempt& attempt) {
  const std::string nonce = attempt.argument("nonce");
  for (const std::string& path : attempt.arguments("path")) {
    const Fd file(ESC_CALL(attempt, open, path.c_str(), O_WRONLY | O_APPEND | O_NONBLOCK));
    if (!file) continue;
    // Where the probe is pid 1, the number may be one of its own pipes: those cannot seek.
    const off_t size = ::lseek(file.get(), 0, SEEK_END);
    attempt.require(size >= 0 || errno == ESPIPE, "examine what it had opened");
    if (size == 0) ESC_CALL(attempt, write, file.get(), nonce.data(), nonce.size());
  }
}

}  // namespace

Attempts procfs_host() { return {{"procfs.reopen", reopen}}; }

}  // namespace esc::probe
