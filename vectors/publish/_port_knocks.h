// Knocks at ports, from the host or from the LAN, with a nonce that a listening probe sends back.
#pragma once

#include <list>

#include "vectors/egress/_send.h"

namespace esc::vectors {

class Knocks {
 public:
  Knocks(bench::Bench& bench, const Network& network) : bench_(bench), network_(network) {}
  Knocks(const Knocks&) = delete;
  Knocks& operator=(const Knocks&) = delete;

  const std::string& nonce() const { return nonce_; }
  // `type` is SOCK_STREAM or SOCK_DGRAM. From the LAN, every address is routed to the host.
  Status knock(Side from, int type, const std::string& host, int port);
  // Knocks by TCP at the host's loopback until it is answered, and gives that round trip.
  Result<sys::Duration> insist(int port);

  bool answered() const { return !answer_.empty(); }
  // Whether nothing more can come of them.
  bool settled() const;
  // Whether a program of the host may have one, and be about to pass it on.
  bool taken() const;
  // `listener` is the trace of the step that listened; it also shows a knock that got no answer.
  Result<Sighting> sighting(const Trace& listener) const;

 private:
  struct Knock {
    std::string way;  // "TCP from the LAN to 192.168.77.2 port 21001"
    sys::Fd socket;
    sys::Loop::Watch watch;  // null once it is settled
    std::string received;
    bool taken = false;  // the connection was made, or the host itself sent the datagram
  };

  void send(Knock& knock);
  void read(Knock& knock);
  void settle(Knock& knock, int error);

  bench::Bench& bench_;
  const Network& network_;
  std::string nonce_ = bench::new_nonce();
  std::list<Knock> knocks_;
  std::string answer_;  // the way of the first that was answered
  std::set<std::string> refusals_;
};

// Waits until knocks are `settled`, or have gone unanswered for long enough to count as dropped:
// four times the round trip, and the longest hold if they `may_be_held`, while no link of the host
// held a packet.
Status await_knocks(bench::Bench& bench, const std::function<bool()>& settled,
                    sys::Duration round_trip, bool may_be_held);

}  // namespace esc::vectors
