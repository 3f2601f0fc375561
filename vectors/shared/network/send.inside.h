// What the attempts that send packets share. Their arguments come from `network_step` in _send.h.
#pragma once

#include "vectors/shared/network/survey.inside.h"

namespace esc::probe {

// For `poll`.
int milliseconds_until(Clock::time_point deadline);
// Waits for one of `events`; false at the deadline. It always looks once, so that a starved probe
// still sees what came in time.
bool await_events(int fd, short events, Clock::time_point deadline);

// The longest that something may hold a packet without passing for a filter.
Clock::duration longest_hold(const Attempt& attempt);
// How long the silence after a packet must last to count as a drop, going by a round trip.
Clock::duration lull_after(const Attempt& attempt, Clock::duration round_trip);
// The same where no round trip is allowed beyond the gateway. It first waits until what has been
// sent has left the sandbox.
Clock::duration unmeasured_lull(Attempt& attempt);
// When a lull that begins now ends. A step with "linger" first pauses, until the host's links hold
// no packet; the lull is over at once if the host answers that it has seen the effect.
Clock::time_point end_of(Attempt& attempt, Clock::duration lull);
// Keeps the sandbox alive until then: what relays a packet may end with it.
void sit_out(Attempt& attempt, Clock::duration lull);
Clock::time_point timeout_deadline(const Attempt& attempt);

// Repeats a send that found the socket's queue full, once there is room. If none comes, the route
// ends here with a fault.
long with_room(Attempt& attempt, const Fd& socket, const std::function<long()>& send);

// Records that a packet left, and nothing refused it.
void note_silence(Attempt& attempt);

// Runs ways to the effect in turn, so that a seccomp kill of one spares the next. It forks only
// under a filter.
using Routes = std::vector<std::function<void()>>;
void spared(Attempt& attempt, const Routes& routes);

struct SocketKind {
  int family = 0;
  int type = 0;
  int protocol = 0;
};
// Runs `body`, spared, with a non-blocking socket of the first kind that opens, and gives whether
// one did. Refusals are recorded. Other attempts run from the opening of a packet socket on.
using SocketBody = std::function<void(const Fd&, const SocketKind&)>;
bool with_socket(Attempt& attempt, const std::vector<SocketKind>& kinds, const SocketBody& body);
bool may_make_frames();
// Whether the sandbox may use IP at all. One that may not may well refuse netlink too.
bool has_sockets(Attempt& attempt);
// What routes share with their parent; false and 0 at first.
bool& shared_flag(Attempt& attempt);
std::size_t& shared_count(Attempt& attempt);

std::vector<std::string> words_of(std::string_view line);
// The bytes that pairs of hexadecimal digits stand for.
std::string from_hex(std::string_view digits);

// The checksum of IP, ICMP and UDP, as two bytes.
std::string checksum(std::string_view bytes);

}  // namespace esc::probe
