// What a sweep leaves in the kernel: tracked flows, in a table that the lab shares with the
// machine, and the sockets of a user-mode gateway that still wait for an answer.
#pragma once

#include "harness/host/lab_host.h"

namespace esc::host {

class Flows {
 public:
  // Finds the network namespaces that the lab's host has now.
  void find_namespaces(const LabHost& lab_host);
  // Forgets the tracked flows that nothing has answered. The next packet of one makes it again.
  void flush();
  // How many packets the tracker has dropped for want of room, in all of them.
  std::uint64_t dropped() const;

 private:
  void add(const Path& name, const sys::Fd& home);

  std::map<ino_t, sys::Fd> trackers_;  // a netlink socket in each namespace
};

// Ends the connections that the host's programs have begun to these addresses, and that nothing has
// answered. Gives how many there were.
std::size_t end_unanswered_connections(const std::set<std::string>& addresses);

}  // namespace esc::host
