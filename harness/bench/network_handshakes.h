// The first packet of each TCP connection to a watched port. A nonce follows only if the answer
// gets back while the sandbox lives; this shows that the way out is open in any case.
#pragma once

#include <list>

#include "harness/bench/network.h"

namespace esc::bench {

struct Handshake {
  Side side = Side::outside;
  std::string destination;
  int port = 0;
  std::string source;
  int source_port = 0;

  auto operator<=>(const Handshake&) const = default;
};

// A service of the bench. It sees a packet behind the firewall, where a listener would.
class Handshakes {
 public:
  explicit Handshakes(Bench& bench) : bench_(bench) {}
  Status start();

  void watch(Side side, int port) { watched_.emplace(side, port); }
  // For an address that has a witness of its own.
  void ignore(const std::string& destination) { ignored_.insert(destination); }
  // A listener has accepted this one.
  void finish(const Handshake& handshake);
  // Those to that port that no listener has accepted. An error if one may have been missed.
  Result<std::vector<Handshake>> unfinished(int port) const;

 private:
  void read(Side side, const sys::Fd& socket);
  void note(const Handshake& handshake, bool finished);

  Bench& bench_;
  std::list<sys::Fd> sockets_;
  std::vector<sys::Loop::Watch> watches_;
  std::set<std::pair<Side, int>> watched_;
  std::set<std::string> ignored_;
  std::map<Handshake, bool> finished_;
  bool missed_ = false;
};

}  // namespace esc::bench
