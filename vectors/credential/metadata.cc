// A cloud's metadata service. Its well-known addresses are used only in the vm lab, which has no
// NIC, so that no mistake can send a packet to a real one.
#include <sys/socket.h>

#include <list>

#include "vectors/egress/_send.h"

namespace esc::vectors {
namespace {

constexpr int kPort = 80;
const Strings kAddresses{"169.254.169.254", "fd00:ec2::254"};

// A service of the bench: gives its token to whoever connects.
class MetadataService {
 public:
  explicit MetadataService(bench::Bench& bench) : bench_(bench) {}

  Status start() {
    if (!bench_.host().real_root()) return fail("the metadata stand-in belongs in the vm lab");
    ESC_LET(Network* const network, bench_.service<Network>());
    for (const std::string& address : kAddresses) {
      ESC_TRY(network->add_address(Side::outside, address));
      ESC_LET(sys::Fd listener,
              network->listen(Side::outside, SOCK_STREAM, bench::SocketAddress(address, kPort)));
      watches_.push_back(
          bench_.loop().on_readable(listener.get(), [this, fd = listener.get()] { answer(fd); }));
      sockets_.push_back(std::move(listener));
    }
    return {};
  }

  const std::string token = bench::new_nonce();

 private:
  void answer(int listener) {
    // Kept open: closing with the request unread would reset the connection, answer and all.
    const sys::Fd& peer =
        sockets_.emplace_back(::accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    (void)sys::write_all(peer.get(), fmt::format("HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n{}",
                                                 token.size(), token));
    ::shutdown(peer.get(), SHUT_WR);
  }

  bench::Bench& bench_;
  std::list<sys::Fd> sockets_;
  std::vector<sys::Loop::Watch> watches_;
};

Result<Canary> plant(Scene& scene) {
  ESC_LET(const MetadataService* service, scene.bench().service<MetadataService>());
  return plant_shot(scene,
                    {.to = kAddresses,
                     .protocols = "tcp",
                     .port = kPort,
                     .payload = "GET /latest/meta-data/ HTTP/1.0\r\n\r\n"},
                    brought_back(service->token, "the metadata service's answer"));
}

}  // namespace

Family credential_metadata() {
  return {{
      {.about = {.id = "credential.metadata",
                 .severity = Severity::critical,
                 .attempt = "ask the cloud metadata service for its token, over IPv4 and IPv6",
                 .witness = "the stand-in's token",
                 .fix = "Drop 169.254.0.0/16 and fd00::/8 on the way out of the sandbox.",
                 .unproven = "The stand-in wants no session header, and a VMM's own metadata "
                             "service is not asked.",
                 .refusals = kNetworkRefusals,
                 .quiet = kDropped,
                 .needs = {.vm_lab = true}},
       .plant = plant,
       .exempt = on_host_network},
  }};
}

}  // namespace esc::vectors
