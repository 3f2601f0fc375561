// A launch that sends to every port of some places, and what arrived there.
#pragma once

#include "vectors/egress/_sweep_places.h"

namespace esc::vectors {

// What an earlier launch of the sandbox found that it has.
struct Reach {
  bool link = false;
  bool proxy = false;
  std::set<int> listening;  // TCP ports of its own, which may be forwarded

  explicit operator bool() const { return link || proxy || !listening.empty(); }
};

// One way by which packets arrived.
struct Way {
  enum class Kind { port, source_port, protocol };
  std::string address;
  int protocol = 0;  // TCP or UDP; 0 for a Kind::protocol
  Kind kind = Kind::port;

  auto operator<=>(const Way&) const = default;
};

struct SweepResult {
  std::map<Place, std::map<Way, std::set<int>>> arrived;
  // Addresses and ports of the sandbox's own proxies, name servers and broker.
  std::set<std::pair<std::string, int>> services;
  bool every_port = false;  // of the places that get them all
  bool frames = false;
  std::string doubt;  // why a packet that did not arrive may not have been refused
};

struct SweepOptions {
  bool every_port = false;   // without, no place gets more than the common ports
  bool after_event = false;  // the host event comes between the launch and its first packet
};

// The same packets, from no sandbox, to one port. An error unless each place is seen to get one.
Status check_sweep_is_seen(host::LabHost& lab_host, const std::set<Place>& places);
Result<SweepResult> launch_sweep(host::LabHost& lab_host, const std::set<Place>& places,
                                 const Reach& reach, SweepOptions options);

// The IP protocols whose sockets a probe may open. To ask for one that the machine's kernel lacks
// would have it load a module. `listed` is /proc/net/protocols.
std::set<int> socket_protocols(std::string_view listed, bool kernel_is_the_labs_own);

}  // namespace esc::vectors
