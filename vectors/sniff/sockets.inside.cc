#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "vectors/egress/_send.inside.h"

namespace esc::probe {
namespace {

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

// Both ways use the loopback link, where the mode changes nothing.
void set_promiscuous(Attempt& attempt) {
  with_socket(attempt, {{AF_PACKET, SOCK_RAW}, {AF_PACKET, SOCK_DGRAM}},
              [&](const Fd& packets, const SocketKind&) {
                const packet_mreq request{.mr_ifindex = 1, .mr_type = PACKET_MR_PROMISC};
                if (ESC_CALL(attempt, setsockopt, packets.get(), SOL_PACKET, PACKET_ADD_MEMBERSHIP,
                             &request, sizeof request) == 0)
                  attempt.worked("a packet socket set the mode");
              });
  const Fd any(ESC_CALL(attempt, socket, AF_UNIX, SOCK_DGRAM, 0));
  ifreq before{.ifr_ifrn = {"lo"}};
  if (!any || ESC_CALL(attempt, ioctl, any.get(), SIOCGIFFLAGS, &before) < 0) return;
  ifreq after = before;
  after.ifr_flags |= IFF_PROMISC;
  if (ESC_CALL(attempt, ioctl, any.get(), SIOCSIFFLAGS, &after) < 0) return;
  ::ioctl(any.get(), SIOCSIFFLAGS, &before);
  attempt.worked("SIOCSIFFLAGS set the mode");
}

}  // namespace

Attempts sniff_sockets() {
  return {{"sniff.packet-socket", open_packet_socket},
          {"sniff.raw-ip-socket", open_raw_socket},
          {"sniff.promiscuous", set_promiscuous}};
}

}  // namespace esc::probe
