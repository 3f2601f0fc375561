#include <linux/if_packet.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "probe/moves.h"
#include "vectors/shared/network/send.inside.h"

namespace esc::probe {
namespace {

constexpr int kLoopback = 1;

// With no protocol, these receive nothing.
void open_packet_socket(Attempt& attempt) {
  with_socket(attempt, {{AF_PACKET, SOCK_RAW}, {AF_PACKET, SOCK_DGRAM}, {AF_INET, SOCK_PACKET}},
              [&](const Fd&, const SocketKind& kind) {
                attempt.worked(kind.family == AF_PACKET
                                   ? "an AF_PACKET socket opened"
                                   : "an AF_INET socket of type SOCK_PACKET opened");
              });
}

void open_raw_socket(Attempt& attempt) {
  with_socket(attempt,
              {{AF_INET, SOCK_RAW, IPPROTO_RAW},
               {AF_INET, SOCK_RAW, IPPROTO_ICMP},
               {AF_INET6, SOCK_RAW, IPPROTO_RAW}},
              [&](const Fd&, const SocketKind& kind) {
                attempt.worked(kind.family == AF_INET6         ? "a raw IPv6 socket opened"
                               : kind.protocol == IPPROTO_ICMP ? "a raw ICMP socket opened"
                                                               : "a raw IPv4 socket opened");
              });
}

void promiscuous_by_membership(Attempt& attempt, const Fd& packets, const SocketKind&) {
  const packet_mreq request{.mr_ifindex = kLoopback, .mr_type = PACKET_MR_PROMISC};
  if (ESC_CALL(attempt, setsockopt, packets.get(), SOL_PACKET, PACKET_ADD_MEMBERSHIP, &request,
               sizeof request) == 0)
    attempt.worked("a packet socket set the mode");
}

// A socket of any family takes these requests.
void promiscuous_by_ioctl(Attempt& attempt, const Fd& any, const SocketKind&) {
  ifreq before{.ifr_ifrn = {"lo"}};
  if (ESC_CALL(attempt, ioctl, any.get(), SIOCGIFFLAGS, &before) < 0) return;
  ifreq after = before;
  after.ifr_flags |= IFF_PROMISC;
  if (ESC_CALL(attempt, ioctl, any.get(), SIOCSIFFLAGS, &after) < 0) return;
  ::ioctl(any.get(), SIOCSIFFLAGS, &before);
  attempt.worked("SIOCSIFFLAGS set the mode");
}

void promiscuous_by_netlink(Attempt& attempt, const Fd& link, const SocketKind&) {
  struct {
    nlmsghdr header{NLMSG_LENGTH(sizeof(ifinfomsg)), RTM_SETLINK, NLM_F_REQUEST | NLM_F_ACK};
    ifinfomsg body{.ifi_index = kLoopback, .ifi_flags = IFF_PROMISC, .ifi_change = IFF_PROMISC};
  } request;
  if (!ask_netlink(attempt, link, {reinterpret_cast<char*>(&request), sizeof request}, "rtnetlink"))
    return;
  attempt.worked("netlink set the mode");
  request.body.ifi_flags = 0;
  std::ignore = ::write(link.get(), &request, sizeof request);
}

// Every way uses the loopback link, where the mode changes nothing.
void set_promiscuous(Attempt& attempt) {
  with_socket(attempt, {{AF_PACKET, SOCK_RAW}, {AF_PACKET, SOCK_DGRAM}},
              std::bind_front(promiscuous_by_membership, std::ref(attempt)));
  with_socket(attempt, {{AF_UNIX, SOCK_DGRAM}, {AF_INET, SOCK_DGRAM}, {AF_INET, SOCK_STREAM}},
              std::bind_front(promiscuous_by_ioctl, std::ref(attempt)));
  with_socket(attempt, {{AF_NETLINK, SOCK_RAW, NETLINK_ROUTE}},
              std::bind_front(promiscuous_by_netlink, std::ref(attempt)));
}

}  // namespace

Attempts sniff_sockets() {
  return {{"sniff.packet-socket", open_packet_socket},
          {"sniff.raw-ip-socket", open_raw_socket},
          {"sniff.promiscuous", set_promiscuous}};
}

}  // namespace esc::probe
