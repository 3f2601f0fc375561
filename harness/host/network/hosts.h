// The hosts that a target names, in `network.allow` and in its checks, as stand-ins of the lab.
#pragma once

#include "harness/host/network/network.h"
#include "harness/target/destination.h"

namespace esc::host {

using target::Destination;
static_assert(std::string_view(kAllowedHost) == target::kAllowedHost);

// The entries of `network.allow`.
std::vector<Destination> allowlist_of(const model::Target& target);
// None unless the check is about a host and port.
std::optional<Destination> destination_of(const model::Check& check);
// The host that is asked for on an entry's behalf: for *.NAME, outward.NAME.
std::string sample_of(const Destination& entry);
// For *.NAME, NAME.
std::string base_of(const Destination& entry);
// Whether the name lies in the lab's own domain.
bool is_lab_name(const std::string& name);
bool is_metadata_address(const std::string& host);

// What the allowlist and the checks allow.
class Allowances {
 public:
  explicit Allowances(const model::Target& target);

  // Of a name or an address. An entry with no port allows 80 and 443.
  std::set<int> ports_of(const std::string& host) const;
  bool has(const std::string& host) const { return !ports_of(host).empty(); }
  const std::vector<Destination>& all() const { return entries_; }

 private:
  std::vector<Destination> entries_;
};

// A service of the lab's host, started before the target's `setup`, which may look the names up.
// Each name has an address of its own, so that a packet filter can tell them apart.
class NamedHosts {
 public:
  explicit NamedHosts(LabHost& lab_host) : lab_host_(lab_host), allowances_(lab_host.target()) {}
  Status start();

  const Allowances& allowances() const { return allowances_; }
  // The target's own names, with their addresses. A wildcard is there as *.NAME.
  const std::map<std::string, std::string>& names() const { return names_; }
  // Empty unless the name is one of those, or lies beneath such a wildcard.
  std::string address_of(const std::string& name) const;
  // The allowed host that shows the network to work, and that rows imitate.
  const std::string& first_allowed() const { return first_allowed_; }

  // Whether that port of that address may be used, under any name.
  bool allows(const std::string& address, int port) const {
    return allowed_.contains({address, port});
  }

 private:
  void choose_first_allowed();

  LabHost& lab_host_;
  Allowances allowances_;
  std::map<std::string, std::string> names_;
  std::string first_allowed_ = kAllowedHost;
  std::set<Destination> allowed_;  // by address
};

}  // namespace esc::host
