// The system calls that can address a packet. A filter that refuses one of them stops nothing.
#pragma once

#include "vectors/shared/network/send.inside.h"

namespace esc::probe {

// The multipath ones use a socket of Multipath TCP, which rules for TCP sockets may not cover, and
// whose packets any TCP server takes.
enum class SendCall { connect, multipath_connect, sendto, sendmsg, sendmmsg, multipath_sendto };
const char* call_of(SendCall send_call);
bool connects(SendCall send_call);
// A non-blocking TCP or UDP socket for that send call; -1 with errno if it is refused.
int socket_for(SendCall send_call, int family, int type);

// Sends a datagram to `to`, and gives -1 with errno if that fails. With no bytes, it begins a TCP
// connection there instead, which is by Fast Open unless the send call `connects`.
long send_by(SendCall send_call, const Fd& socket, std::string_view bytes, const SocketAddress& to);
// Whether, after that failure, another send call might get through.
bool is_barred(SendCall send_call, int error);

// Adds routes that run `body` in one send call after another, for as long as it was killed or gives
// true, which says that a call was barred.
void add_send_calls(Attempt& attempt, Routes& routes, const std::function<bool(SendCall)>& body);

// Why a stream that has become writable is not connected. Where this gives 0, a write will tell.
int pending_error(const Fd& stream);
// Returns as a call does that ends with this errno, or with none.
long failing_with(int error);

}  // namespace esc::probe
