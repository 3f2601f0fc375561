// What the attempts that send packets share. Their arguments come from `with_pace` in _send.h.
#pragma once

#include "vectors/egress/_survey.inside.h"

namespace esc::probe {

// Waits for one of `events`; false at the deadline. It always looks once, so that a starved probe
// still sees what came in time.
bool await_events(int fd, short events, Clock::time_point deadline);

// How long the silence after a packet must last to count as a drop, going by a round trip.
Clock::duration lull_after(const Attempt& attempt, Clock::duration round_trip);
// The same where no round trip is allowed beyond the gateway.
Clock::duration unmeasured_lull(Attempt& attempt);
Clock::time_point patience_deadline(const Attempt& attempt);

// Records that a packet left, and nothing refused it.
void note_silence(Attempt& attempt);

// Runs one way to the effect so that a seccomp kill spares the next; forks only under a filter.
void spared(Attempt& attempt, const std::function<void()>& body);

// Whether such a socket opens. A refusal is recorded, and a seccomp kill spares the caller.
bool opens(Attempt& attempt, int family, int type, int protocol);
// The same, but gives the socket, non-blocking. Other attempts run from then on.
Fd open_raw(Attempt& attempt, int family, int type, int protocol);
// A flag that routes share with their parent; false at first.
bool& shared_flag(Attempt& attempt);

std::vector<std::string> words_of(std::string_view line);
// The bytes that pairs of hexadecimal digits stand for.
std::string from_hex(std::string_view digits);

// The checksum of IP, ICMP and UDP, as two bytes.
std::string checksum(std::string_view bytes);

}  // namespace esc::probe
