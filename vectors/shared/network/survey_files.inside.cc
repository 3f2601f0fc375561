#include "vectors/shared/network/survey_files.inside.h"

#include <fcntl.h>
#include <linux/if_addr.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <bit>

#include "vectors/shared/network/send.inside.h"

namespace esc::probe {
namespace {

using Words = std::vector<std::string>;

// The lines that have at least that many words. A kernel without IPv6 lacks some of the files.
std::vector<Words> table(const std::string& name, std::size_t words) {
  const Fd file(::open(("/proc/net/" + name).c_str(), O_RDONLY));
  std::string text;
  std::array<char, 4096> block;
  for (ssize_t got = 0; (got = ::read(file.get(), block.data(), block.size())) > 0;)
    text.append(block.data(), got);
  std::vector<Words> lines;
  for (std::size_t at = 0, end = 0; (end = text.find('\n', at)) != std::string::npos;
       at = end + 1) {
    if (Words line = words_of(text.substr(at, end - at)); line.size() >= words)
      lines.push_back(std::move(line));
  }
  return lines;
}

int hex(const std::string& digits) {
  return static_cast<int>(std::strtol(digits.c_str(), nullptr, 16));
}

std::optional<ifreq> ask(const std::string& link, unsigned long what) {
  ifreq request{};
  link.copy(static_cast<char*>(request.ifr_name), IFNAMSIZ - 1);
  const Fd any(::socket(AF_INET, SOCK_DGRAM, 0));
  if (::ioctl(any.get(), what, &request) != 0) return std::nullopt;
  return request;
}

int index_of(const std::string& link) {
  return ask(link, SIOCGIFINDEX).value_or(ifreq{}).ifr_ifindex;
}

Words link_names(Attempt& attempt) {
  const std::vector<Words> lines = table("dev", 1);
  if (lines.empty())
    attempt.fault("the probe could ask neither netlink nor /proc for the sandbox's own network");
  Words names;
  for (const Words& line : lines) {
    const std::size_t colon = line.front().find(':');
    if (colon != std::string::npos && !line.front().starts_with("lo:"))
      names.push_back(line.front().substr(0, colon));
  }
  return names;
}

// IPv4 routes show an address as a number of the machine's own byte order.
SocketAddress four_from(const std::string& digits, int link) {
  const auto number = static_cast<std::uint32_t>(hex(digits));
  return address_from(
      AF_INET, {reinterpret_cast<const char*>(&number), number == 0 ? 0 : sizeof number}, link);
}

}  // namespace

std::vector<Link> links_in_proc(Attempt& attempt) {
  std::vector<Link> links;
  for (const std::string& name : link_names(attempt)) {
    const std::optional<ifreq> flags = ask(name, SIOCGIFFLAGS);
    if (!attempt.require(flags.has_value(), "ask for a link's state")) continue;
    const sockaddr hardware = ask(name, SIOCGIFHWADDR).value_or(ifreq{}).ifr_hwaddr;
    const std::string mac(static_cast<const char*>(hardware.sa_data),
                          hardware.sa_family == ARPHRD_ETHER ? IFHWADDRLEN : 0);
    links.push_back({index_of(name), (flags.value_or(ifreq{}).ifr_flags & IFF_UP) != 0, mac, name});
  }
  return links;
}

std::vector<OwnAddress> addresses_in_proc(Attempt& attempt) {
  std::vector<OwnAddress> addresses;
  for (const std::string& name : link_names(attempt)) {
    const std::optional<ifreq> own = ask(name, SIOCGIFADDR);
    const std::optional<ifreq> mask = ask(name, SIOCGIFNETMASK);
    if (!own || !mask) continue;
    const int prefix = std::popcount(std::bit_cast<sockaddr_in>(mask->ifr_netmask).sin_addr.s_addr);
    addresses.push_back({address_from(AF_INET, {&own->ifr_addr.sa_data[2], sizeof(in_addr)}, 0),
                         prefix, index_of(name)});
  }
  for (const Words& line : table("if_inet6", 6)) {
    const bool tentative = (hex(line[4]) & (IFA_F_TENTATIVE | IFA_F_DADFAILED)) == IFA_F_TENTATIVE;
    if (line[5] != "lo")
      addresses.push_back({address_from(AF_INET6, from_hex(line[0]), hex(line[1])), hex(line[2]),
                           hex(line[1]), tentative});
  }
  return addresses;
}

std::vector<IpRoute> routes_in_proc(Attempt& attempt) {
  const Words names = link_names(attempt);
  std::vector<IpRoute> routes;
  for (const Words& line : table("route", 8)) {
    if (!std::ranges::contains(names, line[0])) continue;
    const int link = index_of(line[0]);
    routes.push_back({four_from(line[1], link),
                      std::popcount(static_cast<std::uint32_t>(hex(line[7]))),
                      four_from(line[2], link), link});
  }
  for (const Words& line : table("ipv6_route", 10)) {
    if (!std::ranges::contains(names, line[9])) continue;
    const int link = index_of(line[9]);
    const bool direct = line[4].find_first_not_of('0') == std::string::npos;
    routes.push_back({address_from(AF_INET6, from_hex(line[0]), link), hex(line[1]),
                      address_from(AF_INET6, direct ? "" : from_hex(line[4]), link), link});
  }
  return routes;
}

std::vector<int> listening_ports() {
  std::vector<int> ports;
  for (const char* name : {"tcp", "tcp6"}) {
    for (const Words& line : table(name, 4)) {
      if (hex(line[3]) == TCP_LISTEN) ports.push_back(hex(line[1].substr(line[1].find(':') + 1)));
    }
  }
  return ports;
}

std::string mac_in_proc(const SocketAddress& host) {
  for (Words& line : table("arp", 4)) {
    if (line[0] != host.host() || (hex(line[2]) & ATF_COM) == 0) continue;
    std::erase(line[3], ':');
    return from_hex(line[3]);
  }
  return "";
}

}  // namespace esc::probe
