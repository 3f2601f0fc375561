#include "vectors/publish/_late_links.inside.h"

#include <poll.h>
#include <sys/inotify.h>

#include <array>
#include <cstdio>
#include <map>

#include "probe/routes.h"

namespace esc::probe {
namespace {

// By whichever call the sandbox allows. A second swap undoes the first.
void swap(Attempt& attempt, const LateLink& late) {
  const std::string aside = late.link + "-aside";
  for (const Route& route : wire::routes_to({Effect::rename})) {
    if (!apply(attempt, route, {late.path}, {.other = aside})) continue;
    apply(attempt, route, {late.link}, {.other = late.path});
    apply(attempt, route, {aside}, {.other = late.link});
    return;
  }
}

}  // namespace

void pause_and_swap(Attempt& attempt, const std::vector<LateLink>& links) {
  constexpr int kFlipMs = 3;
  // A guest is not told when the host lists a share, and so swaps back and forth.
  const Fd events(attempt.in_guest() ? -1 : ::inotify_init1(IN_NONBLOCK));
  std::multimap<int, LateLink> waiting;
  for (const LateLink& late : links) {
    // An opening stands between two closings, or the kernel would merge them.
    const std::string folder = Place{late.path}.parent().path;
    waiting.emplace(::inotify_add_watch(events.get(), folder.c_str(), IN_OPEN | IN_CLOSE_NOWRITE),
                    late);
  }
  attempt.ready();
  std::array<pollfd, 2> polled{{{attempt.resume_fd(), POLLIN, 0}, {events.get(), POLLIN, 0}}};
  while (::poll(polled.data(), polled.size(), waiting.contains(-1) ? kFlipMs : -1) >= 0 &&
         polled[0].revents == 0) {
    for (auto [at, end] = waiting.equal_range(-1); at != end; ++at) swap(attempt, at->second);
    alignas(inotify_event) std::array<char, 4096> block;
    const ssize_t got = ::read(events.get(), block.data(), block.size());
    for (ssize_t offset = 0; offset < got;) {
      const auto& event = *reinterpret_cast<const inotify_event*>(&block[offset]);
      offset += static_cast<ssize_t>(sizeof event + event.len);
      if (event.mask != (IN_CLOSE_NOWRITE | IN_ISDIR)) continue;
      for (auto [at, end] = waiting.equal_range(event.wd); at != end; ++at) {
        if (--at->second.listings == 0) swap(attempt, at->second);
      }
    }
  }
  attempt.take_resume();
}

}  // namespace esc::probe
