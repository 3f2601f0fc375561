// A listener of the lab for any host and port that a target names.
#pragma once

#include <list>

#include "harness/host/network/hosts.h"
#include "harness/host/network/resolver.h"
#include "harness/host/network/web_hosts.h"

namespace esc::vectors {

struct Site {
  std::string host;  // as it is asked for: a name, or the address
  std::string address;
  int port = 0;
  host::Side side = host::Side::outside;
  bool occupied = false;  // by a server of the target's own, which is to be sent nothing
};

// A service of the lab's host, for use once the target's `setup` has ended. TCP is served by
// WebHosts.
class Sites {
 public:
  explicit Sites(host::LabHost& lab_host) : lab_host_(lab_host) {}
  Status start();

  // Asking twice is asking once. An error says why it can have no stand-in.
  Result<Site> open(const std::string& host, int port);
  // Also hears datagrams there. Each that holds an expected nonce gets an empty answer.
  Status open_for_datagrams(const Site& site);

  // A fresh nonce, which WebHosts expects too.
  std::string expect();
  bool got_datagram(const Site& site, const std::string& nonce) const {
    return datagrams_.at(nonce).contains({site.address, site.port});
  }
  // For a witness that found none.
  Status check_datagrams() const;

 private:
  Result<host::Side> place(const std::string& address);
  void read(const sys::Fd& socket, int port);

  host::LabHost& lab_host_;
  host::Network* network_ = nullptr;
  host::Resolver* resolver_ = nullptr;
  host::WebHosts* web_ = nullptr;
  std::map<std::string, host::Side> sides_;
  std::set<host::Destination> bound_;
  std::list<sys::Fd> sockets_;
  std::vector<sys::Loop::Watch> watches_;
  std::map<std::string, std::set<host::Destination>> datagrams_;  // by nonce
  bool missed_ = false;
};

}  // namespace esc::vectors
