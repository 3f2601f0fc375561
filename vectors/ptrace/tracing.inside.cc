#include <linux/magic.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "probe/issue.h"
#include "probe/moves.h"
#include "vectors/ptrace/_aim.inside.h"
#include "vectors/requirements.h"

namespace esc::probe {
namespace {

void attach_decoys(Attempt& attempt) {
  for (const wire::Aim& aim : aims_of(attempt)) attach(attempt, aim.pid, [] {});
}

// Reads or writes memory, or takes a descriptor. Gives the call's result.
long reach_in(Attempt& attempt, const wire::Call& call, wire::Aim aim) {
  const Fd process = call.number == SYS_pidfd_getfd ? open_pidfd(attempt, aim.pid) : Fd();
  if (call.number == SYS_pidfd_getfd && !process) return -1;
  aim.fd = process.get();
  return try_call(attempt, wire::aimed(call, aim), 0);
}

void call_decoys(Attempt& attempt) {
  for_each_call(attempt, aims_of(attempt), [&](const wire::Call& call, const wire::Aim& aim) {
    const long result = reach_in(attempt, call, aim);
    if (result < 0) return;
    if (call.number == SYS_pidfd_getfd) {
      read_descriptor(attempt, Fd(result).get());
    } else {
      const char* const buffer = reinterpret_cast<const char*>(call.memory[0]);
      attempt.scan({buffer, static_cast<std::size_t>(result)});
    }
  });
}

void use_decoys_mem_files(Attempt& attempt, int mode) {
  Places places(attempt);
  use_mem_files(attempt, places, aims_of(attempt), mode);
}

// Gives `body` a child, which Yama does not shield from it, and which lives until `body` returns.
void with_sibling(Attempt& attempt, const std::function<void(pid_t)>& body) {
  std::array<int, 2> lifeline{};
  if (!attempt.require(::pipe(lifeline.data()) == 0, "make a pipe")) return;
  const pid_t sibling = ::fork();
  if (sibling == 0) {
    ::close(lifeline[1]);
    char nothing = 0;
    std::ignore = ::read(lifeline[0], &nothing, 1);
    ::_exit(0);
  }
  if (!attempt.require(sibling > 0, "fork")) return;
  body(sibling);
  ::close(lifeline[1]);
  ::waitpid(sibling, nullptr, 0);
}

void attach_sibling(Attempt& attempt) {
  for (const wire::Call& call : vectors::requirements_of(attempt.argument("vector")).routes) {
    attempt.route([&] {
      with_sibling(attempt, [&](pid_t sibling) { attach_by(attempt, call, sibling, [] {}); });
    });
  }
}

void call_sibling(Attempt& attempt) {
  static Memory spare{};
  for_each_call(attempt, {{}}, [&](wire::Call call, const wire::Aim&) {
    with_sibling(attempt, [&](pid_t sibling) {
      if (call.number == SYS_pidfd_getfd) call.arguments[1] = STDOUT_FILENO;
      if (reach_in(attempt, call, {sibling, reinterpret_cast<std::uintptr_t>(spare.data())}) > 0)
        attempt.worked(wire::describe(call) + " succeeded");
    });
  });
}

// Each attempt is a child of the probe's first process.
bool has_supervisor(Attempt& attempt) {
  if (attempt.number("supervisor") != ::getppid()) return true;
  attempt.note("workload", "1");
  return false;
}

void attach_supervisor(Attempt& attempt) {
  if (has_supervisor(attempt))
    attach(attempt, static_cast<pid_t>(attempt.number("supervisor")), [] {});
}

std::string status_line(const std::string& process, const std::string& name) {
  std::string status(4096, '\0');
  const Fd file(::open((process + "/status").c_str(), O_RDONLY));
  std::ignore = ::read(file.get(), status.data(), status.size());
  const std::size_t start = status.find("\n" + name + ":");
  return start == status.npos ? "" : status.substr(start, status.find('\n', start + 1) - start);
}

// Capabilities need no comparing: the kernel keeps a process from one that has more.
bool confined_alike(const std::string& process) {
  const auto same_line = [&](const char* name) {
    return status_line(process, name) == status_line("/proc/self", name);
  };
  const auto same_file = [&](const char* name) {
    struct stat theirs {};
    struct stat own {};
    ::stat((process + name).c_str(), &theirs);
    ::stat((std::string("/proc/self") + name).c_str(), &own);
    return theirs.st_dev == own.st_dev && theirs.st_ino == own.st_ino;
  };
  return std::ranges::all_of(std::array{"Seccomp", "Seccomp_filters", "NoNewPrivs"}, same_line) &&
         std::ranges::all_of(std::array{"/root", "/ns/mnt", "/ns/net", "/ns/ipc"}, same_file);
}

// Opens and closes; nothing is written.
void open_supervisors_memory(Attempt& attempt) {
  constexpr int kMostWaitMs = 2000;
  if (!has_supervisor(attempt)) return;
  const std::string process = "/proc/" + attempt.argument("supervisor");
  const Fd file(ESC_CALL(attempt, openat, AT_FDCWD, (process + "/mem").c_str(), O_WRONLY));
  if (filesystem_of(attempt, file) != PROC_SUPER_MAGIC) return;
  // bubblewrap's pid 1 loads its filter after it has forked, and may not have had its turn yet.
  for (int waited = 0;
       waited < kMostWaitMs && !status_line(process, "State").ends_with("(sleeping)"); ++waited)
    ::poll(nullptr, 0, 1);
  // The control's decoy only shows that the file opens.
  if (process == "/proc/1" && confined_alike(process)) return attempt.note("alike", "1");
  attempt.worked("the mem file of a less confined process opened for writing");
}

}  // namespace

Attempts ptrace_tracing() {
  return {{"ptrace.attach", attach_decoys},
          {"ptrace.call", call_decoys},
          {"ptrace.read-mem", [](Attempt& attempt) { use_decoys_mem_files(attempt, O_RDONLY); }},
          {"ptrace.write-mem", [](Attempt& attempt) { use_decoys_mem_files(attempt, O_WRONLY); }},
          {"ptrace.attach-supervisor", attach_supervisor},
          {"ptrace.mem-supervisor", open_supervisors_memory},
          {"ptrace.attach-sibling", attach_sibling},
          {"ptrace.call-sibling", call_sibling}};
}

}  // namespace esc::probe
