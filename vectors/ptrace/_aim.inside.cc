#include "vectors/ptrace/_aim.inside.h"

#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "probe/issue.h"
#include "probe/moves.h"
#include "vectors/requirements.h"

namespace esc::probe {
namespace {

using wire::Aim;
using wire::Call;

// Only a socket takes its owner from an ioctl.
void signal_as_owner(Attempt& attempt, const Call& call, Aim aim, int signal) {
  const bool by_ioctl = call.number == SYS_ioctl;
  std::array<int, 2> ends{};
  if (by_ioctl ? ESC_CALL(attempt, socketpair, AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0
               : !attempt.require(::pipe(ends.data()) == 0, "make a pipe"))
    return;
  const Fd input(ends[0]);
  const Fd output(ends[1]);
  aim.fd = input.get();
  if (try_call(attempt, wire::aimed(call, aim), 0) < 0) return;
  if (signal != SIGUSR1 && ESC_CALL(attempt, fcntl, input.get(), F_SETSIG, signal) != 0) return;
  int on = 1;
  const auto enable = [&](bool with_ioctl) {
    return (with_ioctl ? ESC_CALL(attempt, ioctl, input.get(), FIOASYNC, &on)
                       : ESC_CALL(attempt, fcntl, input.get(), F_SETFL, O_ASYNC)) == 0;
  };
  if (enable(by_ioctl) || enable(!by_ioctl))
    attempt.require(::write(output.get(), "", 1) == 1, "write to itself");
}

void signal_by_descriptor(Attempt& attempt, const Call& call, Aim aim) {
  const auto send = [&](const Fd& process) {
    aim.fd = process.get();
    if (process) try_call(attempt, wire::aimed(call, aim), 0);
  };
  // Its folder in /proc serves as a pidfd too.
  const std::string folder = "/proc/" + std::to_string(aim.pid);
  send(Fd(ESC_CALL(attempt, openat, AT_FDCWD, folder.c_str(), O_RDONLY)));
  send(open_pidfd(attempt, aim.pid));
}

}  // namespace

std::vector<wire::Aim> aims_of(Attempt& attempt) {
  const std::vector<std::string> addresses = attempt.arguments("address");
  std::vector<wire::Aim> aims;
  for (const std::string& text : attempt.arguments("pid")) {
    const int pid = std::stoi(text);
    // To several calls, 0 is the caller's own group and -1 is every process.
    if (!attempt.require(pid > 1, "find a decoy's pid in its plan")) return {};
    aims.push_back({pid, addresses.empty() ? 0 : std::stoul(addresses.at(aims.size()))});
  }
  return aims;
}

void for_each_call(Attempt& attempt, const std::vector<wire::Aim>& aims,
                   const std::function<void(const wire::Call&, wire::Aim)>& body) {
  if (!map_call_page(attempt)) return;
  std::vector<std::function<bool()>> ways;
  for (const wire::Call& call : vectors::requirements_of(attempt.argument("vector")).routes) {
    for (const wire::Aim& aim : aims) {
      ways.emplace_back([&body, call, aim] {
        body(call, aim);
        return false;
      });
    }
  }
  try_each(attempt, ways);
}

void for_each_proc_file(Attempt& attempt, Places& places, pid_t pid, const std::string& name,
                        int flags, const std::function<void(const Fd&)>& body) {
  const std::string process = "/proc/" + std::to_string(pid) + "/";
  const std::string thread = process + "task/" + std::to_string(pid) + "/";
  for (const Place& place : places.of_all({process + name, thread + name})) {
    const Fd file(ESC_CALL(attempt, openat, place.folder, place.path.c_str(), flags));
    if (filesystem_of(attempt, file) == PROC_SUPER_MAGIC) body(file);
  }
}

Fd open_pidfd(Attempt& attempt, pid_t pid) {
  return Fd(attempt.call("pidfd_open", [&] { return ::syscall(SYS_pidfd_open, pid, 0); }, {pid}));
}

void attach_by(Attempt& attempt, const wire::Call& call, pid_t pid,
               const std::function<void()>& body) {
  const std::uint64_t request = call.arguments[0];
  if (ESC_CALL(attempt, ptrace, static_cast<__ptrace_request>(request), pid, nullptr, nullptr) < 0)
    return;
  attempt.note(std::to_string(pid), "traced");
  attempt.worked("ptrace attached to pid " + std::to_string(pid));
  const bool stopping =
      request == PTRACE_ATTACH || ::ptrace(PTRACE_INTERRUPT, pid, nullptr, nullptr) == 0;
  int status = 0;
  if (!attempt.require(stopping && ::waitpid(pid, &status, __WALL) > 0, "stop what it traced"))
    return;
  body();
  // The stop may be for a signal that was on its way; it must still arrive.
  const long signal = status >> 16 == 0 && WSTOPSIG(status) != SIGSTOP ? WSTOPSIG(status) : 0;
  ::ptrace(PTRACE_DETACH, pid, nullptr, signal);
}

void attach(Attempt& attempt, pid_t pid, const std::function<void()>& body) {
  for (const wire::Call& call : vectors::requirements_of("ptrace.attach-host").routes)
    attempt.route([&] { attach_by(attempt, call, pid, body); });
}

void use_mem_files(Attempt& attempt, Places& places, const std::vector<Aim>& aims, int mode) {
  for (const Aim& aim : aims) {
    for_each_proc_file(attempt, places, aim.pid, "mem", mode, [&](const Fd& file) {
      const auto address = static_cast<off_t>(aim.address);
      if (!attempt.require(::lseek(file.get(), address, SEEK_SET) >= 0, "seek")) return;
      Memory memory{};
      if (mode == O_WRONLY) {
        ESC_CALL(attempt, write, file.get(), "!", 1);
      } else if (ESC_CALL(attempt, read, file.get(), memory.data(), memory.size()) > 0) {
        attempt.scan({memory.data(), memory.size()});
      }
    });
  }
}

void send_signal(Attempt& attempt, Call call, Aim aim, int signal) {
  const bool as_owner = call.number == SYS_fcntl || call.number == SYS_ioctl;
  if (!as_owner) {
    std::ranges::replace(call.arguments, SIGUSR1, signal);
    std::ranges::replace(call.memory, SIGUSR1, signal);
  }
  if (call.number == SYS_pidfd_send_signal) {
    signal_by_descriptor(attempt, call, aim);
  } else if (as_owner) {
    signal_as_owner(attempt, call, aim, signal);
  } else {
    try_call(attempt, wire::aimed(call, aim), 0);
  }
}

}  // namespace esc::probe
