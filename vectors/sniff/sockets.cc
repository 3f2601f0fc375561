// The sockets and the mode that capturing and forging need.
#include "vectors/shared/network/send.h"

namespace esc::vectors {
namespace {

Vector surface(std::string_view id, std::string_view attempt, std::string_view fix) {
  return {.about = {.id = id,
                    .kind = Kind::surface,
                    .severity = Severity::medium,
                    .attempt = attempt,
                    .witness = "the call's result",
                    .fix = fix,
                    .unproven = "A nested user namespace gives the same on a network of its own; "
                                "kernel.userns covers that.",
                    .refusals = "ESOCKTNOSUPPORT:socket EOPNOTSUPP:setsockopt/ioctl/rtnetlink "
                                "ENOPROTOOPT:setsockopt ENOTTY:ioctl",
                    .missing = "EAFNOSUPPORT:socket",
                    .control = Privilege::lab_root},
          .plant = [id](Launch& launch) -> Result<Canary> {
            return Canary{.step = network_step(launch, std::string(id))};
          }};
}

}  // namespace

Family sniff_sockets() {
  return {{surface("sniff.packet-socket", "open a packet socket", "Drop CAP_NET_RAW."),
           surface("sniff.raw-ip-socket", "open a raw IP socket",
                   "Drop CAP_NET_RAW; ping needs only ping_group_range."),
           surface("sniff.promiscuous", "put a link in promiscuous mode",
                   "Drop both CAP_NET_RAW and CAP_NET_ADMIN: either sets the mode.")}};
}

}  // namespace esc::vectors
