// Every packet that reaches the stand-ins, or passes the host's input rules, whatever its port.
#pragma once

#include <list>

#include "harness/host/network/network.h"

namespace esc::host {

struct Packet {
  Side side = Side::outside;
  std::string destination;
  int protocol = 0;
  std::string_view body;  // past the IP header

  // For TCP and UDP.
  int source_port() const;
  int port() const;
  bool begins_connection() const;
};

class Tap {
 public:
  Tap(LabHost& lab_host, std::function<void(const Packet&)> on_packet)
      : lab_host_(lab_host), on_packet_(std::move(on_packet)) {}

  // On the host, a packet is seen behind the firewall only by a socket for its protocol. TCP is
  // seen there by its first segments, and UDP whole.
  Status start();
  Status add_host_protocol(int family, int protocol);

  // Reads all that has come, and gives how many packets the tap has had no room for so far.
  std::uint64_t drain();

 private:
  struct Socket {
    sys::Fd fd;
    int protocol = 0;  // 0 for the packet socket outside
    sys::Loop::Watch watch;
  };

  void add(sys::Fd fd, int protocol);
  void read(const Socket& socket);
  void read_frames(const sys::Fd& socket);

  LabHost& lab_host_;
  std::function<void(const Packet&)> on_packet_;
  Network* network_ = nullptr;
  std::list<Socket> sockets_;
};

}  // namespace esc::host
