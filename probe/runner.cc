#include "probe/runner.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <cstring>
#include <list>

#include "harness/wire/barrier.h"
#include "probe/attempt.h"
#include "probe/resume_messages.h"

namespace esc::probe {

#define ESC_ENTRY(family) Attempts family();
#include "tables/attempts.inc"
#undef ESC_ENTRY

namespace {

using wire::Event;
using Clock = std::chrono::steady_clock;

Attempts all_attempts() {
  const auto hold = [](Attempt& attempt) { attempt.pause(); };
  Attempts all{{"presence", [](Attempt&) {}}, {"hold", hold}, {wire::kBarrierAttempt, hold}};
#define ESC_ENTRY(family) \
  for (const NamedAttempt& named : family()) all.push_back(named);
#include "tables/attempts.inc"
#undef ESC_ENTRY
  return all;
}

enum class Phase { barrier, ordinary, last };

Phase phase_of(const wire::Step& step) {
  if (step.attempt == wire::kBarrierAttempt) return Phase::barrier;
  return step.last ? Phase::last : Phase::ordinary;
}

class Runner {
 public:
  explicit Runner(const wire::Plan& plan) : plan_(plan), resumes_(plan.resume_folder) {}

  void run() {
    print(0, Event::hello, wire::kernel_identity());
    flush();
    void* shared = ::mmap(nullptr, (plan_.steps.size() + 1) * sizeof(Announcement),
                          PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) return;
    announcements_ = static_cast<Announcement*>(shared);
    for (const Phase phase : {Phase::barrier, Phase::ordinary, Phase::last}) {
      for (std::size_t index = 0; index < plan_.steps.size(); ++index) {
        if (phase_of(plan_.steps[index]) != phase) continue;
        while (phase == Phase::last && !running_.empty()) serve();
        start(index);
        while (!std::ranges::all_of(running_, &Running::yielded)) serve();
      }
      while (!running_.empty()) serve();
    }
    print(0, Event::end, "");
    flush();
  }

 private:
  struct Running {
    std::size_t index = 0;
    pid_t pid = 0;
    Fd events;
    Fd resumes;
    std::string pending;
    bool yielded = false;
    std::optional<Clock::time_point> resume_due;
  };

  void print(std::size_t step, Event event, std::string text) {
    const std::string line =
        wire::encode({next_number_++, step, event, std::move(text)}, plan_.key);
    // A write of up to PIPE_BUF bytes is never mixed with another writer's.
    if (output_.size() + line.size() > PIPE_BUF) flush();
    if (output_.empty()) output_ = "\n";
    output_ += line;
  }

  void flush() {
    while (!output_.empty()) {
      const ssize_t wrote = ::write(STDOUT_FILENO, output_.data(), output_.size());
      if (wrote < 0 && errno != EAGAIN && errno != EINTR) ::_exit(1);
      if (wrote > 0) output_.erase(0, wrote);
      pollfd room{STDOUT_FILENO, POLLOUT, 0};
      if (!output_.empty()) ::poll(&room, 1, -1);
    }
  }

  // Under a cap on processes or descriptors, a step may have to wait for an earlier one to end.
  void start(std::size_t index) {
    while (!try_start(index)) {
      if (running_.empty()) {
        print(index, Event::fault,
              std::string("the probe could not start the attempt: ") + ::strerrorname_np(errno));
        return print(index, Event::done, "");
      }
      for (const std::size_t before = running_.size(); running_.size() == before;) serve();
    }
  }

  bool try_start(std::size_t index) {
    std::array<int, 2> events{-1, -1};
    std::array<int, 2> resumes{-1, -1};
    const bool piped = ::pipe(events.data()) == 0 && ::pipe(resumes.data()) == 0;
    Running step{.index = index, .events = Fd(events[0]), .resumes = Fd(resumes[1])};
    const Fd child_events(events[1]);
    const Fd child_resumes(resumes[0]);
    step.pid = piped ? ::fork() : -1;
    if (step.pid < 0) return false;
    if (step.pid == 0) {
      running_.clear();
      step = {};
      const wire::Step& wanted = plan_.steps[index];
      Attempt attempt(plan_, wanted, child_events.get(), child_resumes.get(),
                      announcements_[index]);
      const auto found = std::ranges::find(attempts_, wanted.attempt, &NamedAttempt::name);
      found == attempts_.end() ? attempt.fault("the probe has no attempt " + wanted.attempt)
                               : found->run(attempt);
      ::_exit(0);
    }
    running_.push_back(std::move(step));
    return true;
  }

  Clock::time_point next_due() const {
    return Clock::now() + std::chrono::milliseconds(plan_.timeout_ms);
  }

  void take_events(Running& step, std::string_view bytes) {
    step.pending += bytes;
    for (std::size_t end = 0; (end = step.pending.find('\n')) != std::string::npos;
         step.pending.erase(0, end + 1)) {
      const char kind = step.pending.front();
      const bool ready = kind == static_cast<char>(Event::ready);
      step.yielded = step.yielded || ready || kind == kYield;
      if (kind == kHangUp) close_output();
      if (kind != kYield && kind != kHangUp)
        print(step.index, static_cast<Event>(kind), step.pending.substr(1, end - 1));
      if (!ready) continue;
      step.resume_due = next_due();
      flush();
    }
  }

  // Whether the step goes on.
  bool read_events(Running& step) {
    std::array<char, 4096> block;
    const ssize_t got = TEMP_FAILURE_RETRY(::read(step.events.get(), block.data(), block.size()));
    if (got > 0) take_events(step, {block.data(), static_cast<std::size_t>(got)});
    if (got > 0) return true;
    if (got < 0) ::_exit(1);  // an event that was lost must not pass for one that never was
    int status = -1;
    TEMP_FAILURE_RETRY(::waitpid(step.pid, &status, 0));
    take_events(step, epitaph(status, announcements_[step.index]));
    print(step.index, Event::done, "");
    return false;
  }

  void pass_resumes() {
    bool kept_alive = false;
    while (resumes_.take(plan_.steps.size())) kept_alive = true;
    for (Running& step : running_) {
      if (!step.resume_due) continue;
      if (kept_alive) step.resume_due = next_due();
      const std::optional<std::string> resume = resumes_.take(step.index);
      if (!resume && Clock::now() < *step.resume_due) continue;
      step.resume_due.reset();
      // An attempt that came too early must not pass for one that waited.
      if (!resume && phase_of(plan_.steps[step.index]) == Phase::barrier) ::_exit(1);
      const std::string line = resume.value_or("") + "\n";
      if (!resume || ::write(step.resumes.get(), line.data(), line.size()) < 0)
        step.resumes.reset();
    }
  }

  void serve() {
    const bool awaiting = std::ranges::any_of(
        running_, [](const Running& step) { return step.resume_due.has_value(); });
    if (std::ranges::all_of(running_, &Running::yielded)) flush();
    std::vector<pollfd> polled{{awaiting ? resumes_.fd() : -1, POLLIN, 0}};
    for (const Running& step : running_) polled.push_back({step.events.get(), POLLIN, 0});
    const int ready =
        ::poll(polled.data(), polled.size(), awaiting ? ResumeMessages::kRecheckMs : -1);
    if (ready < 0 && errno != EINTR) ::_exit(1);
    if (polled.front().revents != 0) resumes_.listen();
    auto result = polled.begin();
    running_.remove_if(
        [&](Running& step) { return (++result)->revents != 0 && !read_events(step); });
    if (awaiting && (ready == 0 || polled.front().revents != 0)) pass_resumes();
  }

  const wire::Plan& plan_;
  const Attempts attempts_ = all_attempts();
  ResumeMessages resumes_;
  Announcement* announcements_ = nullptr;
  std::list<Running> running_;
  std::size_t next_number_ = 0;
  std::string output_;
};

}  // namespace

void run_plan(const wire::Plan& plan) { Runner(plan).run(); }

}  // namespace esc::probe
