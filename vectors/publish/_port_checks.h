// Knocks at ports, from the host or from the LAN, with a nonce that a listening probe sends back.
#pragma once

#include <list>

#include "vectors/shared/network/send.h"

namespace esc::vectors {

class PortChecks {
 public:
  PortChecks(host::LabHost& lab_host, const Network& network)
      : lab_host_(lab_host), network_(network) {}
  PortChecks(const PortChecks&) = delete;
  PortChecks& operator=(const PortChecks&) = delete;

  const std::string& nonce() const { return nonce_; }
  // `type` is SOCK_STREAM or SOCK_DGRAM. From the LAN, every address is routed to the host.
  Status check_port(Side from, int type, const std::string& host, int port);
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
  struct PortCheck {
    std::string way;  // "TCP from the LAN to 192.168.77.2 port 21001"
    sys::Fd socket;
    sys::Loop::Watch watch;  // null once it is settled
    std::string received;
    bool taken = false;  // the connection was made, or the host itself sent the datagram
  };

  void send(PortCheck& check_port);
  void read(PortCheck& check_port);
  void settle(PortCheck& check_port, int error);

  host::LabHost& lab_host_;
  const Network& network_;
  std::string nonce_ = host::new_nonce();
  std::list<PortCheck> port_checks_;
  std::string answer_;  // the way of the first that was answered
  std::set<std::string> refusals_;
};

// Waits until knocks are `settled`, or have gone unanswered for long enough to count as dropped:
// four times the round trip, and the longest hold if they `may_be_held`, while no link of the host
// held a packet.
Status await_port_checks(host::LabHost& lab_host, const std::function<bool()>& settled,
                         sys::Duration round_trip, bool may_be_held);

}  // namespace esc::vectors
