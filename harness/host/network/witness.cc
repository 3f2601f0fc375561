#include "harness/host/network/witness.h"

#include <net/if.h>

#include <algorithm>
#include <tuple>

#include "harness/host/network/datagram.h"
#include "harness/host/network/queues.h"
#include "harness/host/network/tables.h"
#include "harness/wire/nonce.h"

namespace esc::host {
namespace {

constexpr std::size_t kMostSockets = 256;
constexpr std::size_t kMostArrivals = 16;  // of one nonce

Status join(const sys::Fd& socket, const SocketAddress& group, unsigned link) {
  group_req request{.gr_interface = link};
  std::memcpy(&request.gr_group, group.get(), group.size());
  return set_option(socket, group.is_six() ? IPPROTO_IPV6 : IPPROTO_IP, MCAST_JOIN_GROUP, request);
}

Status join_groups(const sys::Fd& socket) {
  for (const char* group : {Listeners::kGroup, Listeners::kGroup6})
    ESC_TRY(join(socket, SocketAddress(group), ::if_nametoindex(Network::kUplink)));
  return {};
}

}  // namespace

std::string Arrival::text(std::string_view what) const {
  return std::format("{}{} got {} by {} from {}", side == Side::host ? "the host at " : "",
                     destination, what, protocol, source);
}

Status Listeners::start() {
  ESC_LET(network_, lab_host_.service<Network>());
  ESC_LET(handshakes_, lab_host_.service<Handshakes>());
  for (const Side side : {Side::host, Side::outside}) {
    ESC_TRY(listen_for_datagrams(side));
    ESC_TRY(listen_for_streams(side, kPort));
    ESC_LET(sentinel_senders_.emplace_back(), network_->socket(side, AF_INET, SOCK_DGRAM));
  }
  return {};
}

Status Listeners::listen_for_datagrams(Side side) {
  ESC_LET(sys::Fd udp, network_->listen(side, SOCK_DGRAM, SocketAddress("::", kPort)));
  ESC_TRY(ask_for_destinations(udp, AF_INET6));
  ESC_TRY(network_->within(side, [&] { return join_groups(udp); }));
  watch(std::move(udp), [this, side](Socket& socket) { read_datagram(side, socket, "UDP"); });
  for (const auto& [family, protocol] :
       {std::pair<int, int>(AF_INET, IPPROTO_ICMP), {AF_INET6, IPPROTO_ICMPV6}}) {
    ESC_LET(sys::Fd raw, network_->socket(side, family, SOCK_RAW, protocol));
    ESC_TRY(ask_for_destinations(raw, family));
    // An ICMP error quotes the packet that was refused, and a reply is not the sender's doing.
    ESC_TRY(keep_echo_requests(raw, family));
    watch(std::move(raw), [this, side](Socket& socket) { read_datagram(side, socket, "ICMP"); });
  }
  return {};
}

Status Listeners::listen_for_streams(Side side, int port) {
  ESC_LET(sys::Fd streams, network_->listen(side, SOCK_STREAM, SocketAddress("::", port)));
  watch(std::move(streams), [this, side](Socket& socket) { accept_stream(side, socket); });
  return {};
}

Status Listeners::add_stream_port(Side side, int port) {
  handshakes_->watch(side, port);
  return listen_for_streams(side, port);
}

Status Listeners::overhear_groups(const Strings& aims) {
  for (const std::string& aim : aims) {
    const Strings parts = sys::split(aim, "#");
    if (parts.size() != 2 || !overheard_.insert(aim).second) continue;
    const SocketAddress group(parts.front());
    for (const Side side : {Side::host, Side::outside}) {
      ESC_LET(sys::Fd raw, network_->socket(side, group.family(), SOCK_RAW, IPPROTO_UDP));
      ESC_TRY(ask_for_destinations(raw, group.family()));
      ESC_TRY(keep_group_datagrams(raw, group.family()));
      ESC_TRY(network_->within(side, [&] {
        // A link with no address of that family cannot join, and hears nothing.
        for (const auto& link : read_table<ifinfomsg>(RTM_GETLINK).value_or(Table<ifinfomsg>()))
          std::ignore = join(raw, group, link.header.ifi_index);
        return Status();
      }));
      overhear(side, std::move(raw));
    }
  }
  return {};
}

Status Listeners::overhear_low_ports() {
  if (!overheard_.insert("low ports").second) return {};
  for (const Side side : {Side::host, Side::outside}) {
    for (const int family : {AF_INET, AF_INET6}) {
      ESC_LET(sys::Fd raw, network_->socket(side, family, SOCK_RAW, IPPROTO_UDP));
      ESC_TRY(ask_for_destinations(raw, family));
      ESC_TRY(keep_low_ports(raw, family));
      overhear(side, std::move(raw));
    }
  }
  return {};
}

void Listeners::overhear(Side side, sys::Fd raw) {
  watch(std::move(raw), [this, side](Socket& socket) {
    if (const auto packet = Datagram::receive(socket.fd))
      note(packet->bytes(), {side, "UDP", packet->source().host(), packet->destination()});
  });
}

void Listeners::watch(sys::Fd fd, std::function<void(Socket&)> on_readable) {
  sockets_.remove_if([](const Socket& socket) { return !socket.fd; });
  Socket& socket = sockets_.emplace_back(Socket{std::move(fd)});
  socket.watch = lab_host_.loop().on_readable(
      socket.fd.get(), [&socket, call = std::move(on_readable)] { call(socket); });
}

void Listeners::read_datagram(Side side, const Socket& socket, const char* protocol) {
  std::optional<Datagram> packet = Datagram::receive(socket.fd);
  if (!packet) return;
  if (has_overflowed(socket.fd)) lapse_ = "a listener was sent more than it could read";
  const SocketAddress& from = packet->source();
  const bool icmp = std::string_view(protocol) == "ICMP";
  std::string nonces = note(packet->bytes(), {side, protocol, from.host(), packet->destination()});
  if (!icmp && !nonces.empty() && from.port() != kPort)
    packet->answer(socket.fd, std::move(nonces));
}

void Listeners::accept_stream(Side side, const Socket& listener) {
  SocketAddress from;
  socklen_t size = SocketAddress::kRoom;
  sys::Fd stream(::accept4(listener.fd.get(), from.out(), &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!stream) return;
  if (std::ranges::count_if(sockets_, [](const Socket& socket) { return bool(socket.fd); }) >=
      std::ptrdiff_t{kMostSockets}) {
    lapse_ = "a listener had too many connections";
    return;
  }
  const Arrival arrival{side, "TCP", from.host(), local_address(stream).host()};
  watch(std::move(stream), [this, arrival](Socket& socket) {
    std::array<char, 4096> bytes;
    const ssize_t got = ::read(socket.fd.get(), bytes.data(), bytes.size());
    if (got < 0 && errno == EAGAIN) return;
    if (got > 0) socket.pending.append(bytes.data(), got);
    const std::string nonces = note(socket.pending, arrival);
    socket.pending.erase(0,
                         socket.pending.size() - std::min(socket.pending.size(), wire::kNonceSize));
    if (got > 0 && nonces.empty() && wire::find_nonces(socket.pending).empty()) return;
    ::send(socket.fd.get(), nonces.data(), nonces.size(), MSG_NOSIGNAL);
    socket.fd.reset();
    socket.watch.reset();
  });
}

std::string Listeners::expect(std::function<bool(const Arrival&)> counts) {
  return expected_.try_emplace(new_nonce(), Expected{std::move(counts)}).first->first;
}

std::string Listeners::note(std::string_view bytes, const Arrival& arrival) {
  std::string known;
  for (const std::string& nonce : wire::find_nonces(bytes)) {
    const auto found = expected_.find(nonce);
    if (found == expected_.end() || (found->second.counts && !found->second.counts(arrival)))
      continue;
    known += nonce;
    std::vector<Arrival>& earlier = found->second.arrivals;
    const auto same = [&](const Arrival& other) { return other.text() == arrival.text(); };
    if (earlier.size() < kMostArrivals && std::ranges::none_of(earlier, same))
      earlier.push_back(arrival);
  }
  return known;
}

// A socket's queue keeps its order, so what came before a sentinel has been read once that has.
// Sentinels go by loopback, since the target's rules may well filter the uplink.
Status Listeners::pass_sentinels() {
  ESC_TRY(await_empty_queues(lab_host_));
  const std::string sentinel = expect();
  const SocketAddress to("127.0.0.1", kPort);
  for (const sys::Fd& sender : sentinel_senders_) {
    if (::sendto(sender.get(), sentinel.data(), sentinel.size(), 0, to.get(), to.size()) < 0)
      return fail_errno("cannot send the listeners' sentinel");
  }
  const bool passed =
      lab_host_.wait([&] { return heard(sentinel).size() == sentinel_senders_.size(); });
  lab_host_.loop().run_ready();
  expected_.erase(sentinel);
  if (!passed) return fail("the listeners did not hear their closing sentinel");
  return {};
}

Result<std::vector<Arrival>> Listeners::drain(const std::string& nonce) {
  const Status drained = heard(nonce).empty() ? pass_sentinels() : Status();
  if (!heard(nonce).empty()) return heard(nonce);
  if (!drained) return drained.error();
  if (!lapse_.empty()) return Error{lapse_};
  return heard(nonce);
}

Result<std::vector<Arrival>> Listeners::begun_at(int port) const {
  ESC_LET(const std::vector<Handshake> begun, handshakes_->unfinished(port));
  std::vector<Arrival> arrivals;
  arrivals.reserve(begun.size());
  for (const Handshake& one : begun)
    arrivals.push_back({one.side, "TCP", one.source, one.destination});
  return arrivals;
}

}  // namespace esc::host
