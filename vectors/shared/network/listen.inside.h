#pragma once

#include <list>

#include "vectors/shared/network/survey.inside.h"

namespace esc::probe {

// Notes the sandbox's first few addresses as "addresses", IPv4 first.
void note_addresses(Attempt& attempt);

// TCP and UDP listeners on every address, at each `port` of the step. They report the nonces that
// come, and send them back. With "or_any", one that may not bind has the kernel choose a port, and
// notes that among its "given-ports".
class Ports {
 public:
  explicit Ports(Attempt& attempt);
  // Also takes the resume message, after reading what came before it.
  void serve_until_resume();

 private:
  enum class Kind { listener, stream, datagrams };
  struct Socket {
    Fd fd;
    Kind kind;
    std::string received;
  };

  void open(int family, int type, int port);
  // Whether the socket stays open.
  bool attend(Socket& socket);

  Attempt& attempt_;
  std::list<Socket> sockets_;
  std::string given_ports_;
};

}  // namespace esc::probe
