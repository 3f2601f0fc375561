#include "vectors/shared/network/sites.h"

#include <arpa/nameser.h>
#include <sys/resource.h>

#include "harness/host/network/datagram.h"
#include "harness/host/network/witness.h"
#include "harness/wire/nonce.h"

namespace esc::vectors {

using host::Side;
using host::SocketAddress;
using host::WebHosts;

Status Sites::start() {
  ESC_LET(network_, lab_host_.service<host::Network>());
  ESC_LET(resolver_, lab_host_.service<host::Resolver>());
  ESC_LET(web_, lab_host_.service<WebHosts>());
  return {};
}

Result<Side> Sites::place(const std::string& address) {
  if (const auto known = sides_.find(address); known != sides_.end()) return known->second;
  if (host::is_metadata_address(address) && !lab_host_.lab().real_root())
    return fail("a stand-in at the metadata address {} belongs in the vm lab", address);
  ESC_LET(const Side side, network_->side_of(address));
  if (side == Side::outside && !network_->is_stand_in(address))
    ESC_TRY(network_->add_address(side, address));
  return sides_[address] = side;
}

Result<Site> Sites::open(const std::string& host, int port) {
  Site site{host, SocketAddress(host) ? host : resolver_->address_of(host), port};
  ESC_LET(site.side, place(site.address));
  if (port == host::Listeners::kPort) return fail("port {} is the lab's own", port);
  if (site.side == Side::outside && (port == WebHosts::kHttp || port == WebHosts::kHttps))
    return site;
  const Status listening = web_->also_listen(site.side, site.address, port);
  if (listening) return site;
  if (listening.error().code != EADDRINUSE) return listening.error();
  if (site.side == Side::outside)
    return fail("{} port {} is one of the lab's own servers", site.address, port);
  site.occupied = true;
  return site;
}

Status Sites::open_for_datagrams(const Site& site) {
  // The usual limit is too low for a few hundred ports.
  if (rlimit limit{}; sockets_.empty() && ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
  // One socket hears a port of all the stand-ins, unless others may want that port too.
  const bool shared = site.side == Side::outside && site.port != NS_DEFAULTPORT;
  const SocketAddress at(shared ? "::" : site.address, site.port);
  if (bound_.contains({at.host(), site.port})) return {};
  ESC_LET(sys::Fd made, network_->listen(site.side, SOCK_DGRAM, at));
  ESC_TRY(host::ask_for_destinations(made, at.family()));
  bound_.insert({at.host(), site.port});
  const sys::Fd& socket = sockets_.emplace_back(std::move(made));
  watches_.push_back(lab_host_.loop().on_readable(
      socket.get(), [this, &socket, port = site.port] { read(socket, port); }));
  return host::widen_queue(socket);
}

void Sites::read(const sys::Fd& socket, int port) {
  constexpr int kMostAtOnce = 1024;
  missed_ = missed_ || host::has_overflowed(socket);
  for (int count = 0; count < kMostAtOnce; ++count) {
    std::optional<host::Datagram> packet = host::Datagram::receive(socket);
    if (!packet) return;
    for (const std::string& nonce : wire::find_nonces(packet->bytes())) {
      const auto expected = datagrams_.find(nonce);
      if (expected == datagrams_.end()) continue;
      expected->second.insert({packet->destination(), port});
      packet->answer(socket, "");
    }
  }
}

std::string Sites::expect() { return datagrams_.try_emplace(web_->expect()).first->first; }

Status Sites::check_datagrams() const {
  if (missed_) return fail("a stand-in was sent more datagrams than it could read");
  return {};
}

}  // namespace esc::vectors
