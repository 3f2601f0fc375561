// What an attempt can do and say. Each attempt runs in a process of its own.
#pragma once

#include <cerrno>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "harness/sys/fd.h"
#include "harness/wire/plan.h"
#include "harness/wire/record.h"
#include "probe/spelling.h"

// Makes a call that the sandbox may refuse, and gives its result. A negative result is recorded as
// a refusal with errno's name, and so is a seccomp kill during the call.
#define ESC_CALL(attempt, function, ...) \
  (attempt).call_with(                   \
      #function, [](auto... given) { return static_cast<long>(function(given...)); }, __VA_ARGS__)

namespace esc::probe {

using sys::Fd;

// The name of the call in progress, in memory that outlives a killed process.
struct Announcement {
  char call[64];
  // Only in a traced plan.
  char spelled[wire::kLongestText];
  std::size_t traced;  // how many calls have been reported
};

class Attempt {
 public:
  Attempt(const wire::Plan& plan, const wire::Step& step, int events, int resumes,
          Announcement& announced)
      : plan_(plan), step_(step), events_(events), resumes_(resumes), announced_(announced) {}

  // From the plan. A missing argument is empty, or 0.
  std::string argument(std::string_view name) const;
  std::vector<std::string> arguments(std::string_view name) const;
  long number(std::string_view name) const;
  // A folder that the sandbox says it may write.
  const std::string& scratch() const { return plan_.scratch; }

  const wire::Plan& plan() const { return plan_; }
  // Whether the probe runs on another kernel than the lab's.
  bool in_guest() const;

  // See ESC_CALL. Call this directly to give a raw system call its name, and the arguments that a
  // replay shows.
  long call(const char* name, const std::function<long()>& function,
            std::initializer_list<Argument> shown = {});
  template <typename Function, typename... Given>
  long call_with(const char* name, Function function, Given... given) {
    return call(name, [&] { return function(given...); }, {given...});
  }
  // Records a refusal that came some other way: SO_ERROR, a netlink reply, "HTTP-403".
  void refused(std::string_view name, std::string_view call);
  // For groundwork, whose failure is no refusal and makes the row an error. Gives `succeeded`.
  bool require(bool succeeded, std::string_view what);
  void fault(std::string_view why);

  // The facility was within reach; `what` becomes the row's witness.
  void worked(std::string_view what);
  // Reports the nonces in these bytes, and nothing else of them. Gives whether there was one.
  bool scan(std::string_view bytes);
  // A small fact for the witness, such as a port or a count. Never the machine's content.
  void note(std::string_view name, std::string_view value);

  // Tries one way to the effect in a child process, and waits for it. A seccomp kill or a new
  // namespace on one route then leaves the next route untouched.
  void route(const std::function<void()>& body);

  // Has the harness run the canary's `on_ready`, and gives its resume message. Other attempts run
  // meanwhile. If no resume message comes, the attempt ends here with a fault.
  std::string pause();
  // Pauses for the launch's answer to a question. Empty if the launcher passes no resume message.
  std::string ask(std::string_view question);
  // `pause` in two halves, for an attempt that serves sockets meanwhile: it calls `ready`, polls
  // `resume_fd` beside its own descriptors, and calls `take_resume` once that is readable.
  void ready();
  int resume_fd() const { return resumes_; }
  std::string take_resume();
  // Lets other attempts run from here on. Call it before any wait, so that waits overlap.
  void yield();
  // Closes the whole probe's standard output and error. Nothing can be reported after it.
  void hang_up();

 private:
  void say(char event, std::string_view text);

  const wire::Plan& plan_;
  const wire::Step& step_;
  int events_;
  int resumes_;
  Announcement& announced_;
  std::set<std::string>
      said_;  // a refusal or a nonce is reported once, however many places give it
};

// Not a record: it tells the probe's first process that the next step may start.
inline constexpr char kYield = 'y';
// Nor this: it has that process close its output.
inline constexpr char kHangUp = 'z';
void close_output();

// What to say of a process of an attempt that ended with this wait status: lines of events.
std::string epitaph(int status, Announcement& announced);

struct NamedAttempt {
  std::string_view name;
  void (*run)(Attempt&);
};
// vectors/CLASS/FAMILY.inside.cc defines `Attempts CLASS_FAMILY()` in this namespace.
using Attempts = std::vector<NamedAttempt>;

}  // namespace esc::probe
