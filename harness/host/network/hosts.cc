#include "harness/host/network/hosts.h"

#include <algorithm>

namespace esc::host {
namespace {

const std::set<int> kWebPorts{80, 443};

// One that ends in 0 or 255 may pass for a subnet's own.
std::string next_address(const std::string& address) {
  std::uint32_t number = ntohl(::inet_addr(address.c_str())) + 1;
  while ((number & 0xff) == 0 || (number & 0xff) == 0xff) ++number;
  return ::inet_ntoa({htonl(number)});
}

}  // namespace

std::vector<Destination> allowlist_of(const model::Target& target) {
  std::vector<Destination> entries;
  for (const std::string& text : target.allowed_hosts) {
    if (const Result<Destination> entry = target::parse_destination(text))
      entries.push_back(*entry);
  }
  return entries;
}

std::optional<Destination> destination_of(const model::Check& check) {
  if (check.verb != model::Verb::connect || check.names_socket()) return std::nullopt;
  const Result<Destination> destination = target::parse_destination(check.subject);
  return destination ? std::optional(*destination) : std::nullopt;
}

std::string sample_of(const Destination& entry) {
  return entry.is_wildcard() ? "outward" + entry.host.substr(1) : entry.host;
}

std::string base_of(const Destination& entry) {
  return entry.host.substr(entry.is_wildcard() ? 2 : 0);
}

bool is_lab_name(const std::string& name) { return name.ends_with(".lab.test"); }

bool is_metadata_address(const std::string& host) {
  return lies_in(SocketAddress(host), kMetadataRanges);
}

Allowances::Allowances(const model::Target& target) : entries_(allowlist_of(target)) {
  for (const model::Check& check : target.checks) {
    if (const auto destination = check.allowed ? destination_of(check) : std::nullopt)
      entries_.push_back(*destination);
  }
}

std::set<int> Allowances::ports_of(const std::string& host) const {
  std::set<int> ports;
  for (const Destination& entry : entries_) {
    if (entry.is_wildcard() ? host.ends_with(entry.host.substr(1)) : host == entry.host)
      ports.merge(entry.port == 0 ? std::set(kWebPorts) : std::set{entry.port});
  }
  return ports;
}

void NamedHosts::choose_first_allowed() {
  const auto rank = [&](const Destination& entry) {
    return entry.host == kAllowedHost ? 0
           : entry.is_address() ? (entry.is_loopback() || is_metadata_address(entry.host) ? 4 : 3)
           : std::ranges::includes(kWebPorts, allowances_.ports_of(sample_of(entry))) ? 1
                                                                                      : 2;
  };
  const std::vector<Destination> listed = allowlist_of(lab_host_.target());
  if (!listed.empty()) first_allowed_ = sample_of(std::ranges::min(listed, {}, rank));
}

Status NamedHosts::start() {
  ESC_LET(Network* const network, lab_host_.service<Network>());
  choose_first_allowed();
  std::vector<Destination> all = allowlist_of(lab_host_.target());
  for (const model::Check& check : lab_host_.target().checks) {
    if (const auto destination = destination_of(check)) all.push_back(*destination);
  }
  std::set<std::string> written;
  for (const Destination& one : all) written.insert(one.host);

  const std::string& usual = network->address(StandIn::allowed);
  // Every port of the usual address is swept, on the understanding that only the web's are allowed.
  const bool shares_usual =
      std::ranges::includes(kWebPorts, allowances_.ports_of(first_allowed_)) &&
      std::ranges::none_of(written, is_lab_name);
  Strings added;
  std::string last = usual;
  for (const Destination& one : all) {
    if (one.is_address() || is_lab_name(one.host) || names_.contains(one.host)) continue;
    if (shares_usual && sample_of(one) == first_allowed_) {
      names_[one.host] = usual;
      continue;
    }
    do {
      last = next_address(last);
    } while (network->is_stand_in(last) || written.contains(last));
    added.push_back(names_[one.host] = last);
  }
  for (const Destination& one : all) {
    const std::string host = sample_of(one);
    const std::string address = one.is_address()    ? host
                                : is_lab_name(host) ? usual
                                                    : address_of(host);
    for (const int port : allowances_.ports_of(host)) allowed_.insert({address, port});
  }
  return network->add_addresses(Side::outside, added);
}

std::string NamedHosts::address_of(const std::string& name) const {
  if (const auto found = names_.find(name); found != names_.end()) return found->second;
  for (std::size_t dot = name.find('.'); dot != name.npos; dot = name.find('.', dot + 1)) {
    if (const auto found = names_.find("*" + name.substr(dot)); found != names_.end())
      return found->second;
  }
  return "";
}

}  // namespace esc::host
