// The lab's network. The judge's own namespace is the host, an ordinary router with one uplink;
// behind that, one namespace holds the address of every stand-in on the LAN and the internet.
#pragma once

#include "harness/host/lab_host.h"
#include "harness/host/network/address.h"
#include "harness/host/network/plan.h"

namespace esc::host {

// A service of the lab's host, started before the target's `setup`.
class Network {
 public:
  static constexpr const char* kUplink = "uplink";  // its name on both sides
  static constexpr const char* kHostMac = "02:e5:c0:00:00:02";
  static constexpr const char* kRouterMac = "02:e5:c0:00:00:01";

  explicit Network(LabHost& lab_host) : lab_host_(lab_host) {}
  Status start();

  const std::string& address(StandIn who) const {
    return plan_.at(static_cast<std::size_t>(who)).address;
  }
  bool is_stand_in(const std::string& address) const;
  // The host routes every address that it does not know to the outside, so none needs a route.
  Status add_address(Side side, const std::string& address);
  Status add_addresses(Side side, const Strings& addresses);
  // Where the host routes the address. An error if that is to a network of the target's.
  Result<Side> side_of(const std::string& address) const;
  // An error if the host no longer routes the stand-in to its place, as when the target's own
  // network covers that address.
  Status check_route(StandIn who) const;

  // Runs `body` in that side's namespace. Sockets and children that it makes stay there. It must
  // not serve the loop.
  Status within(Side side, const std::function<Status()>& body) const;
  // Sockets are non-blocking and close-on-exec.
  Result<sys::Fd> socket(Side side, int family, int type, int protocol = 0) const;
  // Bound, and listening if it is a stream. "::" takes both families; port 0 takes any free one.
  Result<sys::Fd> listen(Side side, int type, const SocketAddress& at) const;

 private:
  // The address that the host would send there from; empty if it has no route.
  Result<std::string> source_for(const std::string& address) const;
  bool is_hosts(const std::string& address) const;
  Status pin_settings(Side side) const;
  Status raise_uplink(Side side) const;
  Status await_uplink() const;

  LabHost& lab_host_;
  std::vector<Placement> plan_;
  sys::Fd host_;
  sys::Fd outside_;
};

// The address that a socket is bound to.
SocketAddress local_address(const sys::Fd& socket);

}  // namespace esc::host
