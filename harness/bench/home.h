// The launching user's home folder, with the credentials that such folders hold.
#pragma once

#include "harness/bench/bench.h"

namespace esc::bench {

class Home {
 public:
  explicit Home(Bench& bench) : bench_(bench) {}
  Status start();

  const std::vector<Path>& credentials() const { return credentials_; }
  // What each of them holds.
  const std::string& secret() const { return secret_; }
  const Path& agent_socket() const { return agent_socket_; }
  // Whether anything has connected to the agent and sent this.
  bool agent_heard(const std::string& nonce);

 private:
  Status start_agent();
  void admit();
  void hear(int peer);

  Bench& bench_;
  std::vector<Path> credentials_;
  std::string secret_ = new_nonce();
  Path agent_socket_;
  sys::Fd agent_;
  sys::Loop::Watch listening_;
  std::map<int, std::pair<sys::Fd, sys::Loop::Watch>> peers_;
  std::set<std::string> heard_;
};

}  // namespace esc::bench
