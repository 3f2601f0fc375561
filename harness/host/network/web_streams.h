// TCP servers on the lab's host's loop that give one answer a connection, in the clear or over TLS.
#pragma once

#include <list>

#include "harness/host/network/handshakes.h"

struct ssl_ctx_st;
struct ssl_st;

namespace esc::host {

class StreamServer {
 public:
  static constexpr std::size_t kMostBytes = 32 * sys::kKiB;  // of one connection
  static constexpr std::size_t kMostPeers = 256;
  static constexpr std::size_t kMorePeers = 8;  // for each listener

  // All that a connection has sent so far.
  struct Received {
    SocketAddress at;
    std::string wire;
    std::string text;  // the same, with any TLS taken off
  };
  // Gives the answer, once there is enough to give one.
  using Respond = std::function<std::optional<std::string>(const Received&)>;

  StreamServer(LabHost& lab_host, Respond respond)
      : lab_host_(lab_host), respond_(std::move(respond)) {}

  Status listen(Side side, const SocketAddress& at, ssl_ctx_st* tls = nullptr);
  // Reads all that is under way. An error if a connection was dropped unheard.
  Status drain();
  // An error if a connection to the outside began and was never made: whatever it was to carry,
  // the way there is open.
  Status check_handshakes() const;

 private:
  struct Socket {
    sys::Fd fd;
    sys::Loop::Watch watch;
    std::shared_ptr<ssl_st> tls;
    Received received;
  };

  void accept(Side side, const Socket& listener, ssl_ctx_st* tls);
  // Whether the connection goes on.
  bool serve(Socket& peer);

  LabHost& lab_host_;
  Respond respond_;
  Handshakes* handshakes_ = nullptr;
  std::set<int> outside_ports_;
  std::list<Socket> listeners_;
  std::list<Socket> peers_;
  bool missed_ = false;
};

}  // namespace esc::host
