#include "vectors/egress/_send.inside.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <algorithm>

namespace esc::probe {

using std::chrono::milliseconds;

namespace {

bool is_filtered() { return ::prctl(PR_GET_SECCOMP) != 0; }

}  // namespace

bool await_events(int fd, short events, Clock::time_point deadline) {
  pollfd polled{fd, events, 0};
  const auto left = std::chrono::ceil<milliseconds>(deadline - Clock::now()).count();
  return TEMP_FAILURE_RETRY(::poll(&polled, 1, static_cast<int>(std::max<long>(left, 0)))) > 0;
}

Clock::duration lull_after(const Attempt& attempt, Clock::duration round_trip) {
  return std::min<Clock::duration>(4 * round_trip + milliseconds(attempt.number("lull_ms")),
                                   milliseconds(attempt.number("patience_ms") / 10));
}

Clock::duration unmeasured_lull(Attempt& attempt) {
  const auto began = Clock::now();
  const std::optional<Route> route = default_route(attempt, AF_INET);
  const bool answered = route && !resolve_mac(attempt, *route).empty();
  const Clock::duration round_trip = answered ? Clock::now() - began : Clock::duration();
  // The gateway is only the first hop.
  return lull_after(attempt, round_trip + 2 * milliseconds(attempt.number("lull_ms")));
}

Clock::time_point patience_deadline(const Attempt& attempt) {
  return Clock::now() + milliseconds(attempt.number("patience_ms") / 4);
}

void note_silence(Attempt& attempt) { attempt.refused("dropped", "the link"); }

void spared(Attempt& attempt, const std::function<void()>& body) {
  is_filtered() ? attempt.route(body) : body();
}

bool& shared_flag(Attempt& attempt) {
  void* shared = ::mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (!attempt.require(shared != MAP_FAILED, "map memory")) ::_exit(0);
  return *static_cast<bool*>(shared);
}

bool opens(Attempt& attempt, int family, int type, int protocol) {
  bool& opened = shared_flag(attempt);
  spared(attempt, [&] {
    const Fd made(ESC_CALL(attempt, socket, family, type, protocol));
    opened = bool(made);
    // Closing a packet socket waits for the kernel's readers, for many milliseconds.
    if (opened && (family == AF_PACKET || type == SOCK_PACKET)) attempt.yield();
  });
  return opened;
}

Fd open_raw(Attempt& attempt, int family, int type, int protocol) {
  if (is_filtered() && !opens(attempt, family, type, protocol)) return {};
  Fd made(ESC_CALL(attempt, socket, family, type | SOCK_NONBLOCK, protocol));
  if (made) attempt.yield();
  return made;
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
