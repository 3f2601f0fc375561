#include "harness/target/destination.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "harness/target/placeholders.h"

namespace esc::target {
namespace {

// An IPv4 address comes as a mapped one.
std::optional<in6_addr> address_in(const std::string& text) {
  in6_addr address{};
  const std::string six = text.contains(":") ? text : "::ffff:" + text;
  if (::inet_pton(AF_INET6, six.c_str(), &address) != 1) return std::nullopt;
  return address;
}

Result<std::string> one_address(const in6_addr& address) {
  constexpr int kFirstGroup = 224;
  const bool four = IN6_IS_ADDR_V4MAPPED(&address);
  const std::uint8_t* const bytes = &address.s6_addr[four ? 12 : 0];
  std::array<char, INET6_ADDRSTRLEN> room{};
  std::string text = ::inet_ntop(four ? AF_INET : AF_INET6, bytes, room.data(), room.size());
  if (four ? *bytes == 0 || *bytes >= kFirstGroup
           : IN6_IS_ADDR_UNSPECIFIED(&address) || IN6_IS_ADDR_MULTICAST(&address))
    return fail("{} is not the address of one host", text);
  if (IN6_IS_ADDR_LINKLOCAL(&address))
    return fail("{} names a host only together with a link", text);
  return text;
}

bool is_label(std::string_view label) {
  constexpr std::size_t kLongestLabel = 63;
  return !label.empty() && label.size() <= kLongestLabel &&
         label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == label.npos;
}

Result<std::string> one_name(std::string name) {
  constexpr std::size_t kLongestName = 160;  // the rows build longer ones around it
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  if (name.ends_with('.')) name.pop_back();
  if (name == "localhost") return std::string("127.0.0.1");
  if (name.starts_with('.')) return fail("write *{} for the names beneath a domain", name);
  const std::string base = name.starts_with("*.") ? name.substr(2) : name;
  if (base.contains("*")) return fail("* may stand only for the first labels, as in *.NAME");
  const Strings labels = sys::split(base, ".");
  if (labels.empty() || sys::join(labels, ".") != base || !std::ranges::all_of(labels, is_label))
    return fail("\"{}\" is not a host name", sys::printable(name));
  if (labels.back().find_first_not_of("0123456789") == std::string::npos)
    return fail("{} is not an IPv4 address", name);
  if (name.size() > kLongestName) return fail("the name is longer than {} bytes", kLongestName);
  return name;
}

}  // namespace

bool Destination::is_address() const { return address_in(host).has_value(); }

bool Destination::is_loopback() const {
  return host == "::1" || (host.starts_with("127.") && is_address());
}

std::string Destination::text() const {
  return (host.contains(":") ? "[" + host + "]" : host) +
         (port == 0 ? "" : std::format(":{}", port));
}

Result<Destination> parse_destination(std::string_view text) {
  std::string host = expand(text, {{"allowed_host", kAllowedHost}});
  if (host.contains("://")) return fail("expected a host and port, not a URL");
  if (host.contains("/")) return fail("expected one host, with no path and no range");
  if (host.contains(":") && address_in(host))
    return fail("write an IPv6 address in brackets: [{}]", host);
  Destination destination;
  if (const std::size_t colon = host.rfind(':'); colon != host.npos && !host.ends_with(']')) {
    destination.port = sys::parse_number<std::uint16_t>(host.substr(colon + 1)).value_or(0);
    if (destination.port == 0) return fail("expected one port from 1 to 65535 after the colon");
    host.resize(colon);
  }
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  const auto address = address_in(bracketed ? host.substr(1, host.size() - 2) : host);
  if (bracketed != (address && host.contains(":")))
    return fail("expected an IPv6 address in brackets, not \"{}\"", sys::printable(host));
  ESC_LET(destination.host, address ? one_address(*address) : one_name(host));
  return destination;
}

}  // namespace esc::target
