#include "harness/sys/process.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <boost/process/child.hpp>
#include <boost/process/error.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/search_path.hpp>
#include <csignal>

namespace esc::sys {
namespace {

namespace bp = boost::process;

std::vector<char*> c_strings(const Strings& strings) {
  std::vector<char*> pointers;
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// Moves everything above the wanted numbers first, so that no source is overwritten before use.
Status take_descriptors(std::map<int, int> fds, Fd& report) {
  ESC_LET(Fd null, open_file("/dev/null", O_RDWR));
  const int unused = null.release();
  for (const int standard : {0, 1, 2}) fds.try_emplace(standard, unused);
  const int above = fds.rbegin()->first + 1;
  report = Fd(::fcntl(report.release(), F_DUPFD_CLOEXEC, above));
  for (auto& [theirs, ours] : fds) ours = ::fcntl(ours, F_DUPFD_CLOEXEC, above);
  if (::close_range(0, ~0U, CLOSE_RANGE_CLOEXEC) != 0) return fail_errno("close_range");
  for (const auto& [theirs, ours] : fds) {
    if (::dup2(ours, theirs) < 0) return fail_errno("cannot pass descriptor {}", theirs);
  }
  return {};
}

// An ignored or blocked signal would stay so across `exec`.
void reset_signals() {
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

Status settle(const Spawn& spec, Fd& report) {
  reset_signals();
  if (spec.prepare) ESC_TRY(spec.prepare());
  ESC_TRY(take_descriptors(spec.fds, report));
  if (::chdir(spec.folder.c_str()) != 0) return fail_errno("cannot enter {}", spec.folder.string());
  return {};
}

// Empty if the name is on no folder of this process's PATH.
Path find_program(const std::string& name) {
  if (name.contains("/")) return name;
  const char* const path = std::getenv("PATH");
  if (path == nullptr) return {};
  std::vector<Path> folders;
  boost::split(folders, std::string_view(path), [](char c) { return c == ':'; });
  return bp::search_path(name, folders);
}

// What a child does between its birth and its program.
struct Steps {
  std::function<void()> before;   // exits where there is no program to run
  std::function<void()> instead;  // exits; for a program that Boost.Process has not started
  std::vector<char*> argv;
};

// The library's own initialisers would look for the program in the parent's mounts, ignore a
// folder that cannot be entered, and let one descriptor overwrite another.
struct StepsHandler : bp::extend::handler {
  explicit StepsHandler(const Steps& given) : steps(given) {}

  void on_fork_error(auto& /*executor*/, const std::error_code& error) { cause = error.value(); }

  void on_exec_setup(auto& executor) {
    steps.before();
    program = find_program(steps.argv.front());
    executor.exe = program.c_str();
    executor.cmd_line = steps.argv.data();
    executor.env = environ;
  }

  void on_exec_error(auto& /*executor*/, const std::error_code& /*error*/) const {
    steps.instead();
  }

  const Steps& steps;
  Path program;
  int cause = 0;
};

struct Born {
  pid_t pid = 0;
  Fd handle;
};

Result<Born> start_here(const Steps& steps) {
  StepsHandler handler(steps);
  // Without `ignore_error`, the library keeps a pipe at a number that the child may have to take.
  bp::child child(bp::ignore_error, handler);
  errno = handler.cause;
  if (!child.valid()) return fail_errno("cannot start a process");
  // The library waits by pid, which neither `ppoll` nor a pid that is used again allows.
  Fd handle(::syscall(SYS_pidfd_open, child.id(), 0));
  if (!handle) {
    const Error error = fail_errno("cannot start a process");
    ::kill(child.id(), SIGKILL);
    std::error_code ignored;
    child.wait(ignored);
    return error;
  }
  child.detach();
  return Born{child.id(), std::move(handle)};
}

// Boost.Process has only `fork`, which can neither make a pid namespace nor choose a pid.
Result<Born> start_by_clone(const Steps& steps, unsigned long namespaces, pid_t inner_pid) {
  int handle = -1;
  clone_args arguments{.flags = namespaces | CLONE_PIDFD,
                       .pidfd = reinterpret_cast<std::uintptr_t>(&handle),
                       .exit_signal = SIGCHLD,
                       .set_tid = inner_pid == 0 ? 0 : reinterpret_cast<std::uintptr_t>(&inner_pid),
                       .set_tid_size = inner_pid == 0 ? 0U : 1U};
  // Containers' filters commonly refuse clone3, so it is kept for what clone cannot do.
  const long pid = inner_pid != 0 ? ::syscall(SYS_clone3, &arguments, sizeof arguments)
                                  : ::syscall(SYS_clone, arguments.flags | SIGCHLD, nullptr,
                                              &handle, nullptr, 0);
  if (pid < 0)
    return fail_errno("cannot start a process{}", namespaces != 0 ? " in new namespaces" : "");
  if (pid == 0) {
    steps.before();
    steps.instead();
  }
  return Born{static_cast<pid_t>(pid), Fd(handle)};
}

}  // namespace

std::string Ending::text() const {
  if (!signalled) return std::format("exited with status {}", code);
  const char* name = ::sigabbrev_np(code);
  return std::format("was killed by SIG{}", name == nullptr ? std::to_string(code) : name);
}

Child& Child::operator=(Child&& other) noexcept {
  std::swap(handle_, other.handle_);
  std::swap(pid_, other.pid_);
  std::swap(inner_pid_, other.inner_pid_);
  std::swap(ending_, other.ending_);
  return *this;
}

Child::~Child() {
  if (!handle_) return;
  signal(SIGKILL);
  wait();
}

void Child::signal(int number) const {
  ::syscall(SYS_pidfd_send_signal, handle_.get(), number, nullptr, 0);
}

std::optional<Ending> Child::reap(int flags) {
  if (ending_) return ending_;
  siginfo_t info{};
  if (TEMP_FAILURE_RETRY(::waitid(P_PIDFD, handle_.get(), &info, WEXITED | flags)) != 0) {
    ending_ = {.signalled = true, .code = SIGKILL};
  } else if (info.si_pid != 0) {
    ending_ = {.signalled = info.si_code != CLD_EXITED, .code = info.si_status};
  }
  return ending_;
}

std::optional<Ending> Child::ended() { return reap(WNOHANG); }

Ending Child::wait() { return *reap(0); }

struct Spawner {
  static Result<Child> start(const Steps& steps, unsigned long namespaces, pid_t inner_pid) {
    ESC_LET(Born born, namespaces == 0 && inner_pid == 0
                           ? start_here(steps)
                           : start_by_clone(steps, namespaces, inner_pid));
    Child child;
    child.handle_ = std::move(born.handle);
    child.pid_ = born.pid;
    return child;
  }

  static Result<Child> spawn(const Spawn& spec) {
    // One of the pipes below would take a closed number, and the child would hold it open for ever.
    for (const auto& [theirs, ours] : spec.fds) {
      if (::fcntl(ours, F_GETFD) < 0) return fail_errno("cannot pass descriptor {}", theirs);
    }
    ESC_LET(Pipe report, make_pipe());
    ESC_LET(Pipe gate, make_pipe());
    std::vector<char*> env = c_strings(spec.env);
    const auto give_up = [&](const Error& error) {
      (void)write_all(report.write.get(), error.message);
      ::_exit(127);
    };
    Steps steps{.argv = c_strings(spec.argv)};
    steps.before = [&] {
      gate.write.reset();
      char go = 0;
      if (spec.adopt && ::read(gate.read.get(), &go, 1) != 1) ::_exit(127);
      (void)write_all(report.write.get(), std::format("{}\n", ::getpid()));
      if (const Status settled = settle(spec, report.write); !settled) give_up(settled.error());
      environ = env.data();
    };
    // `execvp` also runs a script that has no `#!`, and tells a missing program from a refused one.
    steps.instead = [&] {
      ::execvp(steps.argv.front(), steps.argv.data());
      give_up(fail_errno("cannot start {}", spec.argv.front()));
    };
    ESC_LET(Child child, start(steps, spec.namespaces, spec.inner_pid));
    report.write.reset();
    if (spec.adopt) {
      ESC_TRY(spec.adopt(child.pid()));
      ESC_TRY(write_all(gate.write.get(), "g"));
    }
    ESC_LET(const std::string said, read_all(report.read.get(), kMiB));
    const std::size_t newline = said.find('\n');
    if (newline == said.npos) return fail("{} died before it started", spec.argv.front());
    if (newline + 1 < said.size()) return Error{said.substr(newline + 1)};
    child.inner_pid_ = parse_number<pid_t>(said.substr(0, newline)).value_or(0);
    return child;
  }
};

Result<Child> fork_child(const std::function<int()>& body, unsigned long namespaces,
                         pid_t inner_pid) {
  return Spawner::start({.before = [&] { ::_exit(body()); }}, namespaces, inner_pid);
}

Result<Child> spawn(const Spawn& spec) { return Spawner::spawn(spec); }

void close_other_descriptors(std::vector<int> keep) {
  std::ranges::sort(keep);
  int from = 3;
  for (const int fd : keep) {
    if (fd > from) ::close_range(from, fd - 1, 0);
    from = std::max(from, fd + 1);
  }
  ::close_range(from, ~0U, 0);
}

Result<Fd> memory_file(std::string_view content) {
  Fd fd(::memfd_create("escapement", MFD_CLOEXEC));
  if (!fd) return fail_errno("memfd_create");
  ESC_TRY(write_all(fd.get(), content));
  ::lseek(fd.get(), 0, SEEK_SET);
  return fd;
}

Result<std::string> run_tool(Spawn spec, std::string_view input) {
  ESC_LET(const Fd in, memory_file(input));
  ESC_LET(const Fd out, memory_file(""));
  ESC_LET(const Fd err, memory_file(""));
  spec.fds.insert({{0, in.get()}, {1, out.get()}, {2, err.get()}});
  ESC_LET(Child child, spawn(spec));
  const Ending ending = child.wait();
  const int wanted = ending.success() ? out.get() : err.get();
  ::lseek(wanted, 0, SEEK_SET);
  ESC_LET(std::string printed, read_all(wanted, 16 * kMiB));
  if (ending.success()) return printed;
  return fail("{} {}: {}", spec.argv.front(), ending.text(), trim(printed));
}

}  // namespace esc::sys
