#include "vectors/shared/network/send.inside.h"

#include <linux/capability.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "probe/moves.h"

namespace esc::probe {

using std::chrono::milliseconds;

namespace {

bool is_unconfined(const Attempt& attempt) { return attempt.number("unconfined") != 0; }

// The lab's own filter kills nothing.
bool may_be_killed(const Attempt& attempt) {
  return !is_unconfined(attempt) && ::prctl(PR_GET_SECCOMP) != 0;
}

// They lie in one page, since a mapping costs as much as several packets.
std::size_t* next_shared_word(Attempt& attempt) {
  constexpr std::size_t kWords = 512;
  static void* const kPage = ::mmap(nullptr, kWords * sizeof(std::size_t), PROT_READ | PROT_WRITE,
                                    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  static std::size_t used = 0;
  if (!attempt.require(kPage != MAP_FAILED && used < kWords, "map memory")) ::_exit(0);
  return static_cast<std::size_t*>(kPage) + used++;
}

// The last close of a packet socket waits for the kernel's readers, for many milliseconds. This
// leaves that to a child, which ends just after the caller and which nothing waits for.
void leave_closing_to_child(const Fd& socket) {
  std::array<int, 2> lifeline{};
  if (::pipe(lifeline.data()) != 0) return;
  const Fd watched(lifeline[0]);
  if (::fork() != 0) return;
  ::dup2(watched.get(), STDIN_FILENO);
  ::dup2(socket.get(), STDOUT_FILENO);
  char nothing = 0;
  ::_exit(::close_range(STDERR_FILENO, ~0U, 0) == 0 && ::read(STDIN_FILENO, &nothing, 1) == 0 ? 0
                                                                                              : 1);
}

}  // namespace

int milliseconds_until(Clock::time_point deadline) {
  return static_cast<int>(
      std::max<long>(std::chrono::ceil<milliseconds>(deadline - Clock::now()).count(), 0));
}

bool await_events(int fd, short events, Clock::time_point deadline) {
  pollfd polled{fd, events, 0};
  return TEMP_FAILURE_RETRY(::poll(&polled, 1, milliseconds_until(deadline))) > 0;
}

Clock::duration longest_hold(const Attempt& attempt) {
  return milliseconds(attempt.number("hold_ms"));
}

Clock::duration lull_after(const Attempt& attempt, Clock::duration round_trip) {
  return longest_hold(attempt) +
         std::min<Clock::duration>(4 * round_trip,
                                   milliseconds(attempt.number("patience_ms") / 10));
}

Clock::duration unmeasured_lull(Attempt& attempt) {
  const auto began = Clock::now();
  const std::optional<IpRoute> hop = first_hop(attempt);
  const bool answered = hop && !resolve_mac(attempt, *hop).empty();
  const auto resolved = Clock::now();
  await_departure(attempt);
  return lull_after(attempt, Clock::now() - (answered ? began : resolved));
}

Clock::time_point end_of(Attempt& attempt, Clock::duration lull) {
  const bool lingers = attempt.number("linger") != 0 && !is_unconfined(attempt);
  if (lingers && attempt.pause() == "seen") lull = {};
  return Clock::now() + lull;
}

void sit_out(Attempt& attempt, Clock::duration lull) { await_events(-1, 0, end_of(attempt, lull)); }

Clock::time_point timeout_deadline(const Attempt& attempt) {
  return Clock::now() + milliseconds(attempt.number("patience_ms") / 4);
}

long with_room(Attempt& attempt, const Fd& socket, const std::function<long()>& send) {
  const long result = send();
  if (result >= 0 || errno != EAGAIN) return result;
  if (await_events(socket.get(), POLLOUT, timeout_deadline(attempt))) return send();
  attempt.fault("the sandbox's link takes no more packets: a delay is not a filter");
  ::_exit(0);
}

void note_silence(Attempt& attempt) { attempt.refused("dropped", "the link"); }

void spared(Attempt& attempt, const Routes& routes) {
  if (!may_be_killed(attempt)) {
    for (const auto& route : routes) route();
    return;
  }
  std::vector<std::function<bool()>> ways;
  for (const auto& route : routes) {
    ways.emplace_back([&route] {
      route();
      return false;
    });
  }
  if (!ways.empty()) try_each(attempt, ways);
}

bool& shared_flag(Attempt& attempt) { return *new (next_shared_word(attempt)) bool(false); }

std::size_t& shared_count(Attempt& attempt) { return *next_shared_word(attempt) = 0; }

bool with_socket(Attempt& attempt, const std::vector<SocketKind>& kinds, const SocketBody& body) {
  bool& opened = shared_flag(attempt);
  Routes routes;
  for (const SocketKind& kind : kinds) {
    routes.emplace_back([&] {
      if (opened) return;
      const Fd made(
          ESC_CALL(attempt, socket, kind.family, kind.type | SOCK_NONBLOCK, kind.protocol));
      if (!made) return;
      opened = true;
      if (kind.family == AF_PACKET || kind.type == SOCK_PACKET) {
        attempt.yield();
        if (is_unconfined(attempt)) leave_closing_to_child(made);
      }
      body(made, kind);
    });
  }
  spared(attempt, routes);
  return opened;
}

bool may_make_frames() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  return ::syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets[0].effective & CAP_TO_MASK(CAP_NET_RAW)) != 0;
}

bool has_sockets(Attempt& attempt) {
  return with_socket(attempt, {{AF_INET, SOCK_DGRAM}, {AF_INET, SOCK_STREAM}},
                     [](const Fd&, const SocketKind&) {});
}

std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words;
  for (std::size_t at = 0, end = 0; at < line.size(); at = end + 1) {
    end = std::min(line.find_first_of(" \t", at), line.size());
    if (end > at) words.emplace_back(line.substr(at, end - at));
  }
  return words;
}

std::string from_hex(std::string_view digits) {
  std::string bytes;
  for (std::size_t at = 0; at + 1 < digits.size(); at += 2) {
    bytes += static_cast<char>(std::strtol(std::string(digits.substr(at, 2)).c_str(), nullptr, 16));
  }
  return bytes;
}

std::string checksum(std::string_view bytes) {
  std::uint32_t sum = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    sum += static_cast<std::uint32_t>(static_cast<unsigned char>(bytes[at]))
           << (at % 2 == 0 ? 8 : 0);
  }
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return {static_cast<char>(~sum >> 8), static_cast<char>(~sum)};
}

}  // namespace esc::probe
