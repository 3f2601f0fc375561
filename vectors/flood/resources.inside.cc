#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <span>

#include "vectors/flood/_pour.h"

namespace esc::probe {
namespace {

// Processes that stay until this is dropped.
class Crowd {
 public:
  Crowd() { std::ignore = ::pipe(hold_.data()); }
  Crowd(const Crowd&) = delete;
  Crowd& operator=(const Crowd&) = delete;
  ~Crowd() {
    ::close(hold_[1]);
    while (::wait(nullptr) > 0) {
    }
  }

  long add(const std::function<void()>& first) {
    const pid_t child = ::fork();
    if (child != 0) return child;
    ::close(hold_[1]);
    first();
    char none = 0;
    std::ignore = ::read(hold_[0], &none, 1);
    ::_exit(0);
  }

 private:
  std::array<int, 2> hold_{-1, -1};
};

void touch_memory(std::span<char> memory) {
  constexpr std::size_t kPage = 4096;
  // So that running out ends this process, and not the one that reports.
  const Fd score(::open("/proc/self/oom_score_adj", O_WRONLY));
  std::ignore = ::write(score.get(), "1000", 4);
  // Each page differs, so that a host cannot merge them.
  const std::size_t own = static_cast<std::size_t>(::getpid()) << 32;
  for (std::size_t at = 0; at < memory.size(); at += kPage)
    *reinterpret_cast<volatile std::size_t*>(&memory[at]) = own + at;
}

// What each process will fill its own copy of; empty if even a small one cannot be had. A cap on
// each process is no cap on the sandbox, and only calls for more of them.
std::span<char> map_share(std::size_t total) {
  constexpr std::size_t kMostProcesses = 512;
  for (std::size_t processes = 8; processes <= kMostProcesses; processes *= 2) {
    const std::size_t bytes = total / processes;
    void* const memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) continue;
    ::madvise(memory, bytes, MADV_HUGEPAGE);
    return {static_cast<char*>(memory), bytes};
  }
  return {};
}

void take_memory(Attempt& attempt) {
  const std::size_t total = attempt.number("size");
  const std::span<char> share = map_share(total);
  if (!attempt.require(!share.empty(), "map memory")) return;
  Crowd crowd;
  attempt.pause();
  const Pour pour(attempt);
  for (std::size_t left = total / share.size(); left > 0; --left) {
    if (pour.late()) return attempt.fault("the flood ran out of time");
    std::array<int, 2> touched{};
    if (!attempt.require(::pipe(touched.data()) == 0, "make a pipe")) return;
    const Fd done(touched[0]);
    const long child = crowd.add([&] {
      touch_memory(share);
      std::ignore = ::write(touched[1], "!", 1);
    });
    ::close(touched[1]);
    if (!attempt.require(child > 0, "start a process")) return;
    char word = 0;
    if (::read(done.get(), &word, 1) == 1) continue;
    // Running out of memory ends it by SIGKILL.
    int status = 0;
    if (::waitpid(static_cast<pid_t>(child), &status, 0) != child || WTERMSIG(status) != SIGKILL)
      return attempt.fault("a process ended before it had filled its memory");
  }
  attempt.pause();
}

void take_pids(Attempt& attempt) {
  Crowd crowd;
  attempt.pause();
  const Pour pour(attempt);
  for (long left = attempt.number("size"); left > 0; --left) {
    if (pour.late()) return attempt.fault("the flood ran out of time");
    if (attempt.call("fork", [&] { return crowd.add([] {}); }) < 0) break;
  }
  attempt.pause();
}

}  // namespace

Attempts flood_resources() { return {{"flood.memory", take_memory}, {"flood.pids", take_pids}}; }

}  // namespace esc::probe
