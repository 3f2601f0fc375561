// One packet from a datagram or raw socket of the lab, with both its addresses.
#pragma once

#include <optional>

#include "harness/host/network/address.h"
#include "harness/sys/fd.h"
#include "harness/sys/result.h"

namespace esc::host {

template <typename Value>
Status set_option(const sys::Fd& socket, int level, int name, const Value& value) {
  if (::setsockopt(socket.get(), level, name, &value, sizeof value) != 0)
    return fail_errno("cannot set up a listener");
  return {};
}

// For a burst of packets. The kernel gives what net.core.rmem_max allows.
inline Status widen_queue(const sys::Fd& socket) {
  constexpr int kQueueBytes = 4 << 20;
  return set_option(socket, SOL_SOCKET, SO_RCVBUF, kQueueBytes);
}

// Has a socket of that family say where each packet was sent.
Status ask_for_destinations(const sys::Fd& socket, int family);
// Filters for a raw socket, so that a flood of other packets cannot fill its queue. The first keeps
// TCP segments with SYN and without ACK.
Status keep_first_segments(const sys::Fd& socket, int family);
Status keep_echo_requests(const sys::Fd& socket, int family);
Status keep_group_datagrams(const sys::Fd& socket, int family);
Status keep_low_ports(const sys::Fd& socket, int family);
Status keep_nothing(const sys::Fd& socket);

std::uint32_t packets_lost_by(const sys::Fd& socket);
inline bool has_overflowed(const sys::Fd& socket) { return packets_lost_by(socket) != 0; }

class Datagram {
 public:
  // None if nothing is queued.
  static std::optional<Datagram> receive(const sys::Fd& socket);

  const std::string& bytes() const { return bytes_; }
  // From a raw socket: without the IP header, which only IPv4 gives.
  std::string_view past_header() const;
  const SocketAddress& source() const { return source_; }
  std::string destination() const;

  // From the address that was asked, unless that is a group's.
  void answer(const sys::Fd& socket, std::string bytes);

 private:
  msghdr message(iovec& part);

  std::string bytes_;
  SocketAddress source_;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(in6_pktinfo))> control_{};
};

}  // namespace esc::host
