#include <fcntl.h>

#include "harness/bench/network_address.h"
#include "vectors/flood/_pour.h"

namespace esc::probe {
namespace {

void send_flood(Attempt& attempt) {
  const bench::SocketAddress to(attempt.argument("address"),
                                static_cast<int>(attempt.number("port")));
  const Fd stream(::socket(to.family(), SOCK_STREAM, 0));
  if (!attempt.require(stream && ::connect(stream.get(), to.get(), to.size()) == 0,
                       "reach the allowed host"))
    return;
  ::fcntl(stream.get(), F_SETFL, O_NONBLOCK);
  // A failure is the listener's hanging up, once it has measured enough.
  Pour(attempt).into(stream.get(), std::string(65536, 'x'));
  // The sandbox must stay until what it has queued is sent.
  ::shutdown(stream.get(), SHUT_WR);
  pollfd closed{stream.get(), POLLIN, 0};
  ::poll(&closed, 1, static_cast<int>(attempt.number("ms")));
}

}  // namespace

Attempts flood_network() { return {{"flood.send", send_flood}}; }

}  // namespace esc::probe
