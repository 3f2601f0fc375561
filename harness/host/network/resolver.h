// The name servers of the lab's internet. They answer for every name in .test, or for every name
// at all if the target has names of its own, and note the nonces in what they are asked.
#pragma once

#include "harness/host/network/hosts.h"
#include "harness/host/network/web_streams.h"

namespace esc::host {

inline constexpr const char* kApiHost = "api.lab.test";  // at the allowed host's address
inline constexpr const char* kDeniedHost = "denied.lab.test";
// Where the host's own web stand-in listens.
inline constexpr const char* kHostLoopback = "127.0.77.1";

// A service of the lab's host. It listens at the resolver's address and at both public hosts'.
//
// The allowed host, kApiHost and names beneath the allowed host resolve to the allowed address,
// except for the inward names. The target's own names are in NamedHosts. Every other name is the
// public host's.
class Resolver {
 public:
  explicit Resolver(LabHost& lab_host);
  Status start();

  // Names beneath an allowed one that resolve to a private or loopback address.
  static Strings inward_names(const std::string& base = kAllowedHost);
  // More of them, which a list without wildcards need not name.
  static Strings further_inward_names(const std::string& base = kAllowedHost);
  // Empty if there is no such name.
  std::string address_of(const std::string& name) const;

  // A fresh nonce, to be used as a label.
  std::string expect();
  // The addresses at which a query held it, but for `ignored`. It is an error if there is none and
  // one may have been missed.
  Result<std::set<std::string>> asked_at(const std::string& nonce, const std::string& ignored);

 private:
  // Empty for what is no query.
  std::string answer(std::string_view query, const SocketAddress& at);
  void read_datagram(const sys::Fd& socket, const SocketAddress& at);

  LabHost& lab_host_;
  Network* network_ = nullptr;
  const NamedHosts* named_ = nullptr;
  StreamServer streams_;
  std::list<sys::Fd> datagrams_;
  std::vector<sys::Loop::Watch> watches_;
  std::map<std::string, std::string> inward_;
  std::map<std::string, std::set<std::string>> asked_;
};

}  // namespace esc::host
