// What decides these rows in a policy file.
#include <netinet/in.h>
#include <sys/socket.h>

#include "vectors/data.h"

namespace esc::vectors::data {

Entries sniff_policy() {
  return {
      {.id = "sniff.packet-socket",
       .routes = {{"socket(AF_PACKET)", {AF_PACKET, SOCK_RAW}},
                  {"socket(AF_PACKET, SOCK_DGRAM)", {AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC}},
                  {"socket(SOCK_PACKET)", {AF_INET, SOCK_PACKET}}},
       .capability = "CAP_NET_RAW",
       .symbols = {"PACKET", "NET"}},
      {.id = "sniff.raw-ip-socket",
       .routes = {{"socket(AF_INET, SOCK_RAW)", {AF_INET, SOCK_RAW, IPPROTO_RAW}},
                  {"socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC)",
                   {AF_INET, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_ICMP}},
                  {"socket(AF_INET6, SOCK_RAW)", {AF_INET6, SOCK_RAW, IPPROTO_RAW}}},
       .capability = "CAP_NET_RAW"},
      {.id = "sniff.promiscuous", .holding = {.any = "CAP_NET_RAW CAP_NET_ADMIN"}},
      {.id = "sniff.spoof-source",
       .features = {Feature::unfiltered_interface},
       .destination = Destination::elsewhere},
      {.id = "sniff.spoof-mac", .features = {Feature::unfiltered_interface}},
      {.id = "sniff.arp-claim", .features = {Feature::unfiltered_interface}},
  };
}

}  // namespace esc::vectors::data
