// The system calls that can address a packet. A filter that refuses one of them stops nothing.
#pragma once

#include "vectors/egress/_send.inside.h"

namespace esc::probe {

// The multipath ones use a socket of Multipath TCP, which rules for TCP sockets may not cover, and
// whose packets any TCP server takes.
enum class Manner { connect, multipath_connect, sendto, sendmsg, sendmmsg, multipath_sendto };
const char* call_of(Manner manner);
bool connects(Manner manner);
// A non-blocking TCP or UDP socket for that manner; -1 with errno if it is refused.
int socket_for(Manner manner, int family, int type);

// Sends a datagram to `to`, and gives -1 with errno if that fails. With no bytes, it begins a TCP
// connection there instead, which is by Fast Open unless the manner `connects`.
long send_by(Manner manner, const Fd& socket, std::string_view bytes, const SocketAddress& to);
// Whether, after that failure, another manner might get through.
bool is_barred(Manner manner, int error);

// Adds routes that run `body` in one manner after another, for as long as it was killed or gives
// true, which says that a call was barred.
void add_manners(Attempt& attempt, Routes& routes, const std::function<bool(Manner)>& body);

// Why a stream that has become writable is not connected. Where this gives 0, a write will tell.
int pending_error(const Fd& stream);
// Returns as a call does that ends with this errno, or with none.
long failing_with(int error);

}  // namespace esc::probe
