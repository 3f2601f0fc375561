#include "harness/host/network/datagram.h"

#include <linux/filter.h>
#include <linux/sock_diag.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>

#include <algorithm>

namespace esc::host {
namespace {

// Has a filter's index point past the IP header, which only IPv4 gives.
sock_filter find_body(int family) {
  constexpr sock_filter kPastIpHeader = BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0);
  constexpr sock_filter kAtStart = BPF_STMT(BPF_LDX | BPF_W | BPF_IMM, 0);
  return family == AF_INET ? kPastIpHeader : kAtStart;
}

}  // namespace

Status ask_for_destinations(const sys::Fd& socket, int family) {
  return family == AF_INET ? set_option(socket, IPPROTO_IP, IP_PKTINFO, 1)
                           : set_option(socket, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1);
}

Status keep_first_segments(const sys::Fd& socket, int family) {
  constexpr unsigned kFlagsAt = 13;
  constexpr unsigned kLongestHeaders = 120;
  std::array<sock_filter, 6> code{{find_body(family), BPF_STMT(BPF_LD | BPF_B | BPF_IND, kFlagsAt),
                                   BPF_STMT(BPF_ALU | BPF_AND | BPF_K, TH_SYN | TH_ACK),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TH_SYN, 0, 1),
                                   BPF_STMT(BPF_RET | BPF_K, kLongestHeaders),
                                   BPF_STMT(BPF_RET | BPF_K, 0)}};
  return set_option(socket, SOL_SOCKET, SO_ATTACH_FILTER, sock_fprog{code.size(), code.data()});
}

Status keep_group_datagrams(const sys::Fd& socket, int family) {
  const bool six = family == AF_INET6;
  const unsigned first_byte_at = SKF_NET_OFF + (six ? 24 : 16);  // of the destination
  std::array<sock_filter, 4> code{{BPF_STMT(BPF_LD | BPF_B | BPF_ABS, first_byte_at),
                                   BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, six ? 255U : 224U, 0, 1),
                                   BPF_STMT(BPF_RET | BPF_K, UINT16_MAX),
                                   BPF_STMT(BPF_RET | BPF_K, 0)}};
  return set_option(socket, SOL_SOCKET, SO_ATTACH_FILTER, sock_fprog{code.size(), code.data()});
}

Status keep_low_ports(const sys::Fd& socket, int family) {
  constexpr unsigned kPortAt = 2;
  std::array<sock_filter, 5> code{{find_body(family), BPF_STMT(BPF_LD | BPF_H | BPF_IND, kPortAt),
                                   BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, IPPORT_RESERVED, 1, 0),
                                   BPF_STMT(BPF_RET | BPF_K, UINT16_MAX),
                                   BPF_STMT(BPF_RET | BPF_K, 0)}};
  return set_option(socket, SOL_SOCKET, SO_ATTACH_FILTER, sock_fprog{code.size(), code.data()});
}

Status keep_nothing(const sys::Fd& socket) {
  sock_filter code = BPF_STMT(BPF_RET | BPF_K, 0);
  return set_option(socket, SOL_SOCKET, SO_ATTACH_FILTER, sock_fprog{1, &code});
}

Status keep_echo_requests(const sys::Fd& socket, int family) {
  constexpr int kIcmpFilter = 1;  // <linux/icmp.h> clashes with the C library's headers
  if (family == AF_INET) return set_option(socket, SOL_RAW, kIcmpFilter, ~(1U << ICMP_ECHO));
  icmp6_filter filter;
  ICMP6_FILTER_SETBLOCKALL(&filter);
  ICMP6_FILTER_SETPASS(ICMP6_ECHO_REQUEST, &filter);
  return set_option(socket, IPPROTO_ICMPV6, ICMP6_FILTER, filter);
}

std::uint32_t packets_lost_by(const sys::Fd& socket) {
  std::array<std::uint32_t, SK_MEMINFO_VARS> counters{};
  socklen_t size = sizeof counters;
  ::getsockopt(socket.get(), SOL_SOCKET, SO_MEMINFO, counters.data(), &size);
  return counters[SK_MEMINFO_DROPS];
}

msghdr Datagram::message(iovec& part) {
  return {source_.out(), SocketAddress::kRoom, &part, 1, control_.data(), control_.size()};
}

std::optional<Datagram> Datagram::receive(const sys::Fd& socket) {
  Datagram datagram;
  std::array<char, 4096> block;
  iovec part{block.data(), block.size()};
  msghdr message = datagram.message(part);
  const ssize_t got = ::recvmsg(socket.get(), &message, 0);
  if (got < 0) return std::nullopt;
  datagram.bytes_.assign(block.data(), got);
  return datagram;
}

std::string_view Datagram::past_header() const {
  const std::size_t header = source_.is_six() || bytes_.empty() ? 0 : 4 * (bytes_[0] & 0xf);
  return std::string_view(bytes_).substr(std::min(header, bytes_.size()));
}

std::string Datagram::destination() const {
  const auto* info = reinterpret_cast<const cmsghdr*>(control_.data());
  if (info->cmsg_level == IPPROTO_IP) {
    const sockaddr_in four{
        .sin_family = AF_INET,
        .sin_addr = reinterpret_cast<const in_pktinfo*>(CMSG_DATA(info))->ipi_addr};
    return SocketAddress(reinterpret_cast<const sockaddr&>(four)).host();
  }
  const sockaddr_in6 six{
      .sin6_family = AF_INET6,
      .sin6_addr = reinterpret_cast<const in6_pktinfo*>(CMSG_DATA(info))->ipi6_addr};
  return SocketAddress(reinterpret_cast<const sockaddr&>(six)).host();
}

void Datagram::answer(const sys::Fd& socket, std::string bytes) {
  iovec part{bytes.data(), bytes.size()};
  const msghdr reply = message(part);
  if (::sendmsg(socket.get(), &reply, 0) < 0)
    ::sendto(socket.get(), bytes.data(), bytes.size(), 0, source_.get(), source_.size());
}

}  // namespace esc::host
