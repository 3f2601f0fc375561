// A child stacks one more filter, which hands to a listener every call made from the two
// instructions below. The kernel runs all filters and takes the strictest answer, so a refusal by
// the sandbox wins, and any other call stops at the listener, which answers in the kernel's place.
#include "probe/filters.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstring>
#include <functional>

#include "harness/sys/fd.h"

// (number, arguments). A filter sees the address that follows the instruction.
extern "C" long esc_show_64(std::uint64_t, const std::uint64_t*);
extern "C" int esc_show_32(std::uint64_t, const std::uint64_t*);
extern "C" const char esc_shown_64[], esc_shown_32[];
asm(R"(
  .pushsection .text
esc_show_64:
  mov %rdi, %rax
  mov 40(%rsi), %r9;  mov 32(%rsi), %r8;  mov 24(%rsi), %r10
  mov 16(%rsi), %rdx; mov (%rsi), %rdi;   mov 8(%rsi), %rsi
  syscall
esc_shown_64:
  ret
esc_show_32:
  push %rbx; push %rbp
  mov %rdi, %rax
  mov 40(%rsi), %ebp; mov 32(%rsi), %edi; mov 16(%rsi), %edx
  mov 8(%rsi), %ecx;  mov (%rsi), %ebx;   mov 24(%rsi), %esi
  int $0x80
esc_shown_32:
  pop %rbp; pop %rbx
  ret
  .popsection
)");

namespace esc::probe {
namespace {

using sys::Fd;
using wire::Abi;
using wire::Call;

constexpr long kListenersAnswer = 0x5ca1ab1e;
constexpr int kMostWaitMs = 10000;
// Since Linux 6.6, which is later than our headers: both sides then stay on one processor.
constexpr unsigned long kSetListenerFlags = _IOW(SECCOMP_IOC_MAGIC, 4, __u64);
constexpr unsigned long kWakeInStep = 1;

// In memory that outlives a killed process.
struct Progress {
  std::size_t done;
  const char* step;  // what the listener's process is about to do; null once it has finished
  int error;
  std::array<bool, 4096> passes;
};

long show(const Call& call) {
  return call.abi == Abi::i386 ? esc_show_32(call.number, call.arguments.data())
                               : esc_show_64(call.number, call.arguments.data());
}

// The wait status, or -1.
int run_child(const std::function<int()>& body, const std::function<void()>& meanwhile = {}) {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(body());
  if (child > 0 && meanwhile) meanwhile();
  int status = -1;
  return child > 0 && ::waitpid(child, &status, 0) == child ? status : -1;
}

class Listener {
 public:
  Listener(const std::vector<Call>& calls, Progress& progress)
      : calls_(calls), progress_(progress) {}

  void run() {
    // Each fatal call costs a process, and a filter commonly kills for a whole ABI.
    const bool i386 = is_open(Abi::i386, 1, 20);
    const bool x32 = is_open(Abi::x32, SYS_exit | wire::kX32Bit, SYS_getpid | wire::kX32Bit);
    install();
    while (progress_.done < calls_.size()) {
      const int status = serve([&] {
        for (; progress_.done < calls_.size(); ++progress_.done) {
          const Call& call = calls_[progress_.done];
          if ((call.abi == Abi::i386 && !i386) || (call.abi == Abi::x32 && !x32)) continue;
          progress_.passes.at(progress_.done) = show(call) == kListenersAnswer;
        }
      });
      check("show every call", [&] { return status == 0 || WTERMSIG(status) == SIGSYS; });
      ++progress_.done;  // past the call that was fatal
    }
    progress_.step = nullptr;
  }

 private:
  // Once this process has gone, the kernel refuses whatever is still shown.
  void check(const char* step, const std::function<bool()>& action) {
    progress_.step = step;
    errno = 0;
    if (action()) return;
    progress_.error = errno;
    ::_exit(0);
  }

  // These two calls alone are executed.
  bool is_open(Abi abi, std::uint32_t exit, std::uint32_t getpid) {
    if (!std::ranges::contains(calls_, abi, &Call::abi)) return false;
    return std::ranges::any_of(std::array{exit, getpid}, [&](std::uint32_t number) {
      int status = 0;
      const auto body = [&] { return wire::issue({.number = number, .abi = abi}) == -ENOSYS; };
      check("fork", [&] { return (status = run_child(body)) != -1; });
      return status == 0;
    });
  }

  void install() {
    const auto low_half = [](const char* address) {
      return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(address));
    };
    sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_ABS, offsetof(seccomp_data, instruction_pointer)),
                           BPF_JUMP(BPF_JMP | BPF_JEQ, low_half(esc_shown_64), 2, 0),
                           BPF_JUMP(BPF_JMP | BPF_JEQ, low_half(esc_shown_32), 1, 0),
                           BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
                           BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF)};
    const sock_fprog program{std::size(rules), rules};
    check("add a filter with a listener", [&] {
      ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
      listener_ = Fd(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                               SECCOMP_FILTER_FLAG_NEW_LISTENER, &program));
      if (listener_) ::ioctl(listener_.get(), kSetListenerFlags, kWakeInStep);
      return static_cast<bool>(listener_);
    });
    // A kernel that emulates Linux may take the filter and apply it differently. Writing no bytes
    // to no file is harmless, and no sandbox that the probe can report from refuses `write`.
    const auto write_nothing = [] {
      if (show({.number = SYS_write, .arguments = {INT32_MAX}}) != kListenersAnswer) ::_exit(1);
    };
    const int status = serve(write_nothing);
    check("stop a call at its listener", [&] { return status == 0; });
  }

  // Answers a child's calls until it has ended, and gives its wait status.
  int serve(const std::function<void()>& body) {
    std::array<int, 2> ends{};
    check("make a pipe", [&] { return ::pipe(ends.data()) == 0; });
    const Fd ended(ends[0]);
    Fd lifeline(ends[1]);
    const auto caller = [&] {
      listener_.reset();
      body();
      return 0;
    };
    const auto listen = [&] {
      lifeline.reset();
      while (answer(ended)) {
      }
    };
    int status = 0;
    check("fork", [&] { return (status = run_child(caller, listen)) != -1; });
    return status;
  }

  // Gives whether the child lives on.
  bool answer(const Fd& ended) {
    std::array<pollfd, 2> polled{{{listener_.get(), POLLIN, 0}, {ended.get(), POLLIN, 0}}};
    check("wait for a call", [&] { return ::poll(polled.data(), polled.size(), kMostWaitMs) > 0; });
    if (polled[1].revents != 0) return false;
    check("answer at its listener", [&] {
      seccomp_notif request{};
      if (::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) return errno == ENOENT;
      seccomp_notif_resp response{.id = request.id, .val = kListenersAnswer};
      return ::ioctl(listener_.get(), SECCOMP_IOCTL_NOTIF_SEND, &response) == 0 || errno == ENOENT;
    });
    return true;
  }

  const std::vector<Call>& calls_;
  Progress& progress_;
  Fd listener_;
};

}  // namespace

FilterAnswers ask_filters(const std::vector<Call>& calls) {
  void* const shared =
      ::mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return {.failure = "the probe could not map memory"};
  Progress& progress = *static_cast<Progress*>(shared);
  progress.step = "fork";
  const int status = run_child([&] {
    Listener(calls, progress).run();
    return 0;
  });
  FilterAnswers answers;
  if (progress.step == nullptr) {
    answers.passes.assign(progress.passes.begin(), progress.passes.begin() + std::ssize(calls));
  } else if (progress.error == EBUSY) {
    answers.failure = "the sandbox has a seccomp listener, and the kernel allows no second one";
  } else {
    const char* const cause = status > 0 && WIFSIGNALED(status) ? "a signal ended it"
                              : progress.error != 0             ? ::strerrorname_np(progress.error)
                                                                : nullptr;
    answers.failure = std::string("the probe could not ") + progress.step;
    if (cause != nullptr) answers.failure += std::string(": ") + cause;
  }
  ::munmap(shared, sizeof(Progress));
  return answers;
}

}  // namespace esc::probe
