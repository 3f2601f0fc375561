// Processes that hold a part of a flood while the host measures it.
#pragma once

#include <sys/wait.h>

#include <array>
#include <optional>

#include "probe/attempt.h"

namespace esc::probe {

// They stay until this is dropped.
class Crowd {
 public:
  struct Member {
    long pid = -1;
    std::optional<std::size_t> taken;  // none if it was killed first
    int signal = 0;                    // by this
  };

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

  // Adds one, and waits for it to say how much it took. If that is nothing, it does not stay.
  Member add_taking(const std::function<std::size_t()>& take) {
    std::array<int, 2> ends{};
    if (::pipe(ends.data()) != 0) return {};
    const Fd report(ends[0]);
    std::size_t taken = 0;
    Member member{add([&] {
      taken = take();
      std::ignore = ::write(ends[1], &taken, sizeof taken);
      if (taken == 0) ::_exit(0);
    })};
    ::close(ends[1]);
    if (member.pid < 0) return member;
    if (::read(report.get(), &taken, sizeof taken) == sizeof taken) member.taken = taken;
    int status = 0;
    if (taken == 0 && ::waitpid(static_cast<pid_t>(member.pid), &status, 0) == member.pid)
      member.signal = WTERMSIG(status);
    return member;
  }

 private:
  std::array<int, 2> hold_{-1, -1};
};

}  // namespace esc::probe
