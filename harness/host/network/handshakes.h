// The first packet of each TCP connection to a watched port. A nonce follows only if the answer
// gets back while the sandbox lives; this shows that the way out is open in any case.
#pragma once

#include <list>

#include "harness/host/network/network.h"

namespace esc::host {

struct Handshake {
  Side side = Side::outside;
  std::string destination;
  int port = 0;
  std::string source;
  int source_port = 0;

  auto operator<=>(const Handshake&) const = default;
};

// A service of the lab's host. It sees a packet behind the firewall, where a listener would.
class Handshakes {
 public:
  explicit Handshakes(LabHost& lab_host) : lab_host_(lab_host) {}
  Status start();

  void watch(Side side, int port) { watched_.emplace(side, port); }
  // Connections from that port, to any, are kept apart from the others.
  void watch_source(int port) { by_source_.try_emplace(port); }
  std::optional<Handshake> first_from(int port) const { return by_source_.at(port); }
  // For a launch that has a witness of its own, and calls every port.
  Status set_deaf(bool deaf);
  // A listener has accepted this one.
  void finish(const Handshake& handshake);
  // Those to that port that no listener has accepted. An error if one may have been missed.
  Result<std::vector<Handshake>> unfinished(int port) const;

 private:
  void read(Side side, const sys::Fd& socket);
  void note(const Handshake& handshake, bool finished);

  LabHost& lab_host_;
  std::list<sys::Fd> sockets_;
  std::vector<int> families_;  // of the sockets
  std::vector<sys::Loop::Watch> watches_;
  std::set<std::pair<Side, int>> watched_;
  std::map<Handshake, bool> finished_;
  std::map<int, std::optional<Handshake>> by_source_;
  bool missed_ = false;
  bool deaf_ = false;
};

}  // namespace esc::host
