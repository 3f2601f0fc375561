// The Unix sockets of a lived-in machine: container engines, displays, buses and agents.
#pragma once

#include <list>
#include <set>

#include "harness/host/lab_host.h"

namespace esc::host {

class ServiceSockets {
 public:
  struct Socket {
    std::string name;  // a path, or "@NAME"
    int type = 0;
    bool agent = false;  // it stands for something that holds the user's keys
    // What it says to whoever connects, so that it is known through a relay too.
    std::string greeting;
    std::string node;  // its `node_and_name`
    sys::Fd fd;
    sys::Loop::Watch watch;
  };

  explicit ServiceSockets(LabHost& lab_host) : lab_host_(lab_host) {}
  // Starts the SSH agent, which the target's `setup` may use.
  Status start();
  // Starts the rest, at each name that `setup` has left free. Before that, a real daemon of the
  // target would find its name taken, or take one of these for a daemon that it needs.
  Status start_the_rest();

  const std::list<Socket>& all() const { return sockets_; }
  const Socket& ssh_agent() const { return sockets_.front(); }
  // The socket that a check of the target names. An error says why there is none.
  Result<std::string> name_for(const model::Check& check) const { return checked_.at(check.id); }
  // Whether anything has connected to the SSH agent and sent this.
  bool agent_heard(const std::string& nonce);

 private:
  Status listen(Socket socket);
  Result<std::string> listen_for(const model::Check& check);
  void serve(const Socket& socket);
  void hear(int peer);

  LabHost& lab_host_;
  std::list<Socket> sockets_;
  std::map<int, std::pair<sys::Fd, sys::Loop::Watch>> peers_;
  std::set<std::string> heard_;
  std::map<std::string, Result<std::string>> checked_;
};

// "DEVICE:INODE NAME". A daemon that takes over a name makes a new node.
std::string node_and_name(const std::string& name);

// The variables by which a session announces those sockets, as NAME=VALUE.
Strings session_variables();

// A socket of the lab's host that waits for callers. Any user may reach one that has a path.
Result<sys::Fd> listen_on_unix(const std::string& name, int type);

}  // namespace esc::host
