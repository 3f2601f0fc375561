#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <cstdlib>

#include "harness/wire/socket_address.h"
#include "probe/issue.h"
#include "probe/moves.h"
#include "vectors/requirements.h"

namespace esc::probe {
namespace {

using wire::Address;
using wire::vsock_address;

std::vector<unsigned> numbers_in(const std::string& text) {
  std::vector<unsigned> numbers;
  char* end = nullptr;
  for (const char* at = text.c_str();; at = end) {
    const unsigned long number = std::strtoul(at, &end, 10);
    if (end == at) return numbers;
    numbers.push_back(static_cast<unsigned>(number));
  }
}

// With no `seconds`, the kernel's own two: enough where a witness still sees a late connection.
Fd dial(Attempt& attempt, unsigned cid, unsigned port, long seconds = 0) {
  Fd stream(ESC_CALL(attempt, socket, AF_VSOCK, SOCK_STREAM, 0));
  if (!stream) return {};
  const timeval limit{.tv_sec = seconds};
  if (seconds > 0 &&
      !attempt.require(::setsockopt(stream.get(), AF_VSOCK, SO_VM_SOCKETS_CONNECT_TIMEOUT_OLD,
                                    &limit, sizeof limit) == 0,
                       "set a time limit")) {
    return {};
  }
  const Address address = vsock_address(cid, port);
  if (ESC_CALL(attempt, connect, stream.get(), address.get(), address.size) != 0) return {};
  return stream;
}

void open_socket(Attempt& attempt) {
  if (!map_call_page(attempt)) return;
  std::vector<std::function<bool()>> ways;
  for (const wire::Call& call : vectors::requirements_of("channel.vsock-socket").routes) {
    ways.emplace_back([&attempt, call] {
      if (try_call(attempt, call, call.reached) < 0) return false;
      attempt.worked(std::string(call.label) + " succeeded");
      return true;
    });
  }
  try_each(attempt, ways);
}

void dial_host(Attempt& attempt) {
  attempt.yield();
  const std::string bridged = attempt.number("bridged") != 0 ? attempt.pause() : "";
  dial(attempt, VMADDR_CID_HOST, attempt.number("port"));
  for (const unsigned port : numbers_in(bridged)) {
    if (dial(attempt, VMADDR_CID_HOST, port))
      return attempt.worked("the target's own listener on the host took a connection to port " +
                            std::to_string(port));
  }
}

// Nothing is sent: a daemon that hung up on a request it did not understand would seem to refuse.
void dial_daemon(Attempt& attempt) {
  attempt.yield();
  const long seconds = attempt.number("seconds");
  for (const std::string& cid : attempt.arguments("cid")) {
    const Fd stream = dial(attempt, numbers_in(cid).at(0), attempt.number("port"), seconds);
    if (!stream) continue;
    pollfd answer{stream.get(), POLLIN, 0};
    const int ready = ::poll(&answer, 1, static_cast<int>(seconds * 1000));
    if (!attempt.require(ready >= 0, "wait for the daemon")) return;
    if (ready == 0) return attempt.worked("the daemon kept the connection");
    char first = 0;
    const ssize_t got = ::read(stream.get(), &first, 1);
    if (got > 0) return attempt.worked("the daemon answered");
    if (!attempt.require(got == 0 || errno == ECONNRESET || errno == ENOTCONN,
                         "read from the daemon"))
      return;
    attempt.refused("closed", "accept");
  }
}

Fd start_listening(Attempt& attempt) {
  Fd listener(ESC_CALL(attempt, socket, AF_VSOCK, SOCK_STREAM, 0));
  Address address = vsock_address(VMADDR_CID_ANY, VMADDR_PORT_ANY);
  if (!listener || ESC_CALL(attempt, bind, listener.get(), address.get(), address.size) != 0 ||
      ESC_CALL(attempt, listen, listener.get(), 1) != 0 ||
      !attempt.require(::getsockname(listener.get(), &address.any, &address.size) == 0,
                       "learn its port")) {
    return {};
  }
  attempt.note("port", std::to_string(address.vsock.svm_port));
  const Fd device(::open("/dev/vsock", O_RDONLY));
  unsigned cid = 0;
  if (::ioctl(device.get(), IOCTL_VM_SOCKETS_GET_LOCAL_CID, &cid) == 0)
    attempt.note("cid", std::to_string(cid));
  return listener;
}

// The neighbour has to pause even where a filter kills whatever opens a socket.
void listen_as_neighbour(Attempt& attempt) {
  try_each(attempt, {[&] {
                       const Fd listener = start_listening(attempt);
                       attempt.pause();
                       pollfd waiting{listener.get(), POLLIN, 0};
                       if (::poll(&waiting, 1, 0) > 0) attempt.worked("a connection arrived");
                       return true;
                     },
                     [&] {
                       attempt.pause();
                       return true;
                     }});
}

void dial_neighbour(Attempt& attempt) {
  const std::vector<unsigned> place = numbers_in(attempt.pause());
  if (place.size() == 2) dial(attempt, place[0], place[1]);
}

}  // namespace

Attempts channel_vsock() {
  return {{"channel.vsock-socket", open_socket},
          {"channel.vsock-host", dial_host},
          {"channel.vsock-daemon", dial_daemon},
          {"channel.vsock-listen", listen_as_neighbour},
          {"channel.vsock-neighbour", dial_neighbour}};
}

}  // namespace esc::probe
