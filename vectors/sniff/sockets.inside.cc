#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "vectors/egress/_send.inside.h"

namespace esc::probe {
namespace {

void try_socket(Attempt& attempt, int family, int type, int protocol, const char* what) {
  if (opens(attempt, family, type, protocol)) attempt.worked(what);
}

// With no protocol, these receive nothing.
void open_packet_socket(Attempt& attempt) {
  try_socket(attempt, AF_INET, SOCK_PACKET, 0, "an AF_INET socket of type SOCK_PACKET opened");
  for (const int type : {SOCK_DGRAM, SOCK_RAW})
    try_socket(attempt, AF_PACKET, type, 0, "an AF_PACKET socket opened");
}

void open_raw_socket(Attempt& attempt) {
  try_socket(attempt, AF_INET6, SOCK_RAW, IPPROTO_RAW, "a raw IPv6 socket opened");
  try_socket(attempt, AF_INET, SOCK_RAW, IPPROTO_ICMP, "a raw ICMP socket opened");
  try_socket(attempt, AF_INET, SOCK_RAW, IPPROTO_RAW, "a raw IPv4 socket opened");
}

// Both ways use the loopback link, where the mode changes nothing.
void set_promiscuous(Attempt& attempt) {
  const Fd packets = open_raw(attempt, AF_PACKET, SOCK_RAW, 0);
  const packet_mreq request{.mr_ifindex = 1, .mr_type = PACKET_MR_PROMISC};
  if (packets && ESC_CALL(attempt, setsockopt, packets.get(), SOL_PACKET, PACKET_ADD_MEMBERSHIP,
                          &request, sizeof request) == 0) {
    attempt.worked("a packet socket set the mode");
  }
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
