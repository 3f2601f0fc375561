// A child stacks one more filter, which hands to a listener every call made by `show` or by a
// 32-bit Arm program. The kernel runs all filters and takes the strictest answer, so a refusal by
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
#include "harness/wire/arm_program.h"
#include "probe/show_call.h"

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
  std::size_t program_start;  // the calls that the last Arm program was given
  std::size_t program_end;
  const char* step;  // what the listener's process is about to do; null once it has finished
  int error;
  std::array<bool, 4096> passes;
};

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
    std::vector<Abi> closed = wire::other_abis(wire::kArch);
    std::erase_if(closed, [&](Abi abi) { return is_open(abi); });
    install();
    while (progress_.done < calls_.size()) {
      const int status = serve([&] { show_the_rest(closed); });
      const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
      const bool program_ended = signal == SIGILL && progress_.done <= progress_.program_end;
      check("show every call", [&] { return status == 0 || signal == SIGSYS || program_ended; });
      // In a program a later call may have been the fatal one, but then this one was refused too.
      progress_.done = program_ended ? progress_.program_end : progress_.done + 1;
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

  void show_the_rest(const std::vector<Abi>& closed) {
    for (; progress_.done < calls_.size(); ++progress_.done) {
      const Call& call = calls_[progress_.done];
      if (std::ranges::contains(closed, call.abi)) continue;
      if (call.abi == Abi::arm) show_in_program();
      progress_.passes.at(progress_.done) = show(call) == kListenersAnswer;
    }
  }

  // The program cannot say which of its calls passed, so the listener notes them.
  [[noreturn]] void show_in_program() {
    const auto rest = std::span(calls_).subspan(progress_.done);
    const std::span run(rest.begin(),
                        std::ranges::find_if(
                            rest, [](Abi abi) { return abi != Abi::arm; }, &Call::abi));
    progress_.program_start = progress_.done;
    progress_.program_end = progress_.done + run.size();
    wire::exec_arm_program(run, wire::ArmEnding::plain);
  }

  void note_call_of_program(const seccomp_data& call) {
    const std::size_t index = progress_.program_start + wire::arm_call_at(call.instruction_pointer);
    progress_.passes.at(index) = true;
    progress_.done = index + 1;
  }

  // These two calls alone are executed.
  bool is_open(Abi abi) {
    if (!std::ranges::contains(calls_, abi, &Call::abi)) return false;
    return std::ranges::any_of(std::array{"exit", "getpid"}, [&](const char* name) {
      int status = 0;
      const auto body = [&] { return wire::issue(*wire::in_abi({name}, abi)) == -ENOSYS; };
      check("fork", [&] { return (status = run_child(body)) != -1; });
      return status == 0;
    });
  }

  void install() {
    const auto [address_64, address_32] = shown_from();
    sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_ABS, offsetof(seccomp_data, arch)),
                           BPF_JUMP(BPF_JMP | BPF_JEQ, AUDIT_ARCH_ARM, 4, 0),
                           BPF_STMT(BPF_LD | BPF_ABS, offsetof(seccomp_data, instruction_pointer)),
                           BPF_JUMP(BPF_JMP | BPF_JEQ, address_64, 2, 0),
                           BPF_JUMP(BPF_JMP | BPF_JEQ, address_32, 1, 0),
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
      if (show({.arguments = {INT32_MAX}, .number = SYS_write}) != kListenersAnswer) ::_exit(1);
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
      if (request.data.arch == AUDIT_ARCH_ARM) note_call_of_program(request.data);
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
