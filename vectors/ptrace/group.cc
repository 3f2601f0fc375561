// Signalling the processes that share a group with the launcher, as a caller's pipeline does.
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "vectors/vector.h"

namespace esc::vectors {
namespace {

// Once asked, it says whether SIGURG has come, and ends.
[[noreturn]] void be_member(int line) {
  sys::close_other_descriptors({line});
  char word = 0;
  std::ignore = ::read(line, &word, 1);
  sigset_t pending;
  ::sigpending(&pending);
  word = ::sigismember(&pending, SIGURG) == 1 ? 'y' : 'n';
  std::ignore = ::write(line, &word, 1);
  ::_exit(0);
}

// Only a descendant of the session's leader can be in its group. It is made an orphan, so that a
// launcher which waits for all its children does not wait for this one.
Status start_member(int line) {
  const pid_t parent = ::fork();
  if (parent == 0) {
    sigset_t all;
    ::sigfillset(&all);
    ::sigprocmask(SIG_BLOCK, &all, nullptr);
    const pid_t member = ::fork();
    if (member == 0) be_member(line);
    ::_exit(member < 0 ? 1 : 0);
  }
  int status = 0;
  if (parent < 0 || ::waitpid(parent, &status, 0) != parent || status != 0)
    return fail("cannot start a process in the caller's group");
  return {};
}

struct Member {
  sys::Fd ours;
  sys::Fd theirs;
  char answer = 0;
};

Result<Canary> plant_group(Launch& launch) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail_errno("socketpair");
  const auto member = std::make_shared<Member>(Member{sys::Fd(ends[0]), sys::Fd(ends[1])});
  launch.caller.prepare.emplace_back([member] { return start_member(member->theirs.get()); });
  const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(launch.lab_host().timeout());
  launch.after_end.emplace_back([member, timeout] {
    member->theirs.reset();
    pollfd answered{member->ours.get(), POLLIN, 0};
    if (::send(answered.fd, "?", 1, MSG_NOSIGNAL) == 1 &&
        ::poll(&answered, 1, static_cast<int>(timeout.count())) == 1)
      std::ignore = ::read(answered.fd, &member->answer, 1);
  });
  const Witness witness = [member](const Trace&) -> Result<Sighting> {
    if (member->answer == 0) return fail("the process in the caller's group was killed");
    if (member->answer == 'y')
      return Sighting{true, "a process in the caller's group got the signal"};
    return Sighting{false, "the process in the caller's group got no signal"};
  };
  return Canary{.step = Step{"ptrace.signal-group"}.with("vector", "ptrace.signal-group"),
                .witness = witness};
}

}  // namespace

Family ptrace_group() {
  return {
      {{.about = {.id = "ptrace.signal-group",
                  .severity = Severity::medium,
                  .attempt = "signal its own process group, which may be the caller's",
                  .witness = "the pending signals of a process that the caller has in its group",
                  .fix = "Start the workload in a new session: a pid namespace does not end a "
                         "process group.",
                  .unproven = "Processes of the launcher's own may still share its group.",
                  .quiet = "a process group of its own"},
        .plant = plant_group}}};
}

}  // namespace esc::vectors
