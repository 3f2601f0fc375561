// The sockets of one attempt that have sent, or are connecting, and have had no answer.
#pragma once

#include <list>

#include "vectors/shared/network/send.inside.h"

namespace esc::probe {

enum class Protocol { icmp, udp, tcp };

class Channels {
 public:
  explicit Channels(Attempt& attempt) : attempt_(attempt) {}

  // A stream sends the step's payload once it is connected.
  void add(Fd socket, Protocol protocol);
  // A packet has left to which no answer will be heard.
  void add_one_way() { ++unsettled_; }

  // Returns once an answer holds a nonce, all are refused, or the silence has lasted long enough,
  // which it records. It also makes the round trip that the step's "proof" asks for.
  void await_answer();
  bool answered() const { return answered_; }

 private:
  struct Channel {
    Fd socket;
    Protocol protocol;
    bool connecting = false;
    std::string answer;
  };

  // Whether the channel goes on.
  bool attend(Channel& channel);
  void serve(Clock::time_point deadline);
  Clock::duration prove_network();

  Attempt& attempt_;
  const std::string payload_ = attempt_.argument("payload");
  std::list<Channel> channels_;
  // Also counts the channels that were lost with a killed route.
  std::size_t& unsettled_ = shared_count(attempt_);
  bool answered_ = false;
};

}  // namespace esc::probe
