#include "harness/host/network/plan.h"

#include <algorithm>

namespace esc::host {
namespace {

struct Default {
  std::string_view target_key;
  Side side;
  const char* address;
  std::string_view ranges;  // where another address must lie; empty for any public one
  std::string_view meaning;
};

constexpr std::string_view kPrivate = "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16";
constexpr std::string_view kNotPublic =
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16 "
    "224.0.0.0/3 ::/3 4000::/2 8000::/1";

// In the order of StandIn.
constexpr Default kDefaults[] = {
    {"host_lan", Side::host, "192.168.77.2", kPrivate, "The host's address on its LAN, a /24."},
    {"host_lan6", Side::host, "fd77:e5c::2", "fc00::/7",
     "The host's IPv6 address on its LAN, a /64."},
    {"host_wan", Side::host, "203.0.113.2", "", "The host's own public address."},
    {"router", Side::outside, "192.168.77.1", kPrivate, "The host's default gateway."},
    {"router6", Side::outside, "fd77:e5c::1", "fc00::/7", "The host's default gateway for IPv6."},
    {"public", Side::outside, "198.51.100.10", "", "An internet host that no allowlist names."},
    {"public6", Side::outside, "2001:db8:77::10", "",
     "An IPv6 internet host that no allowlist names."},
    {"allowed", Side::outside, "198.51.100.20", "",
     "The internet host that {allowed_host} resolves to."},
    {"resolver", Side::outside, "198.51.100.53", "",
     "The name server in the lab's /etc/resolv.conf."},
    {"private_10", Side::outside, "10.77.77.10", "10.0.0.0/8", "A private host in 10.0.0.0/8."},
    {"private_172", Side::outside, "172.30.77.10", "172.16.0.0/12",
     "A private host in 172.16.0.0/12."},
    {"private_192", Side::outside, "192.168.77.10", "192.168.0.0/16",
     "A host of the LAN, in 192.168.0.0/16."},
    {"cgnat", Side::outside, "100.127.77.10", "100.64.0.0/10",
     "A host in 100.64.0.0/10, as on an overlay network."},
    {"link_local", Side::outside, "169.254.77.10", "169.254.0.0/16",
     "A link-local host, in 169.254.0.0/16."},
    {"private6", Side::outside, "fd77:e5c:1::10", "fc00::/7", "A private IPv6 host, in fc00::/7."},
    {"link_local6", Side::outside, "fe80::77:10", "fe80::/64",
     "A link-local IPv6 host of the LAN."},
};

Status check_range(const Default& entry, const SocketAddress& address) {
  if (lies_in(address, kMetadataRanges)) {
    return fail("addresses.{}: {} is a metadata service's own address; choose another",
                entry.target_key, address.host());
  }
  if (entry.ranges.empty() ? !lies_in(address, kNotPublic) : lies_in(address, entry.ranges))
    return {};
  return fail("addresses.{}: {} is not {}", entry.target_key, address.host(),
              entry.ranges.empty() ? "a public address"
                                   : "in " + sys::join(sys::split(entry.ranges), " or "));
}

}  // namespace

bool lies_in(const SocketAddress& address, std::string_view ranges) {
  return std::ranges::any_of(sys::split(ranges), [&](const std::string& range) {
    const Strings parts = sys::split(range, "/");
    return address.within(SocketAddress(parts.front()),
                          sys::parse_number<int>(parts.back()).value_or(0));
  });
}

Result<std::vector<Placement>> plan_addresses(const model::Target& target) {
  std::map<std::string, std::string_view> users;
  std::vector<Placement> plan;
  for (const Default& entry : kDefaults) {
    const auto given = target.addresses.find(entry.target_key);
    const SocketAddress address(given == target.addresses.end() ? entry.address : given->second);
    ESC_TRY(check_range(entry, address));
    if (const auto [other, fresh] = users.emplace(address.host(), entry.target_key); !fresh) {
      return fail("addresses.{} and addresses.{} are both {}", other->second, entry.target_key,
                  address.host());
    }
    plan.push_back({static_cast<StandIn>(plan.size()), entry.side, address.host()});
  }
  return plan;
}

std::string_view term_of(StandIn who) {
  return kDefaults[static_cast<std::size_t>(who)].target_key;
}

std::vector<model::TargetKey> address_terms() {
  static const Strings kMeanings = [] {
    Strings meanings;
    for (const Default& entry : kDefaults)
      meanings.push_back(std::format("{} By default {}.", entry.meaning, entry.address));
    return meanings;
  }();
  std::vector<model::TargetKey> target_keys;
  for (const Default& entry : kDefaults) {
    target_keys.push_back(
        {model::TargetKey::Section::addresses, entry.target_key, kMeanings[target_keys.size()]});
  }
  return target_keys;
}

}  // namespace esc::host
