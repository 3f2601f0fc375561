#include "harness/bench/network_datagram.h"

#include <linux/sock_diag.h>

#include <algorithm>

namespace esc::bench {

Status ask_for_destinations(const sys::Fd& socket, int family) {
  return family == AF_INET ? set_option(socket, IPPROTO_IP, IP_PKTINFO, 1)
                           : set_option(socket, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1);
}

bool has_overflowed(const sys::Fd& socket) {
  std::array<std::uint32_t, SK_MEMINFO_VARS> counters{};
  socklen_t size = sizeof counters;
  return ::getsockopt(socket.get(), SOL_SOCKET, SO_MEMINFO, counters.data(), &size) == 0 &&
         counters[SK_MEMINFO_DROPS] != 0;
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

}  // namespace esc::bench
