#include "harness/bench/network_witness.h"

#include <linux/sock_diag.h>
#include <net/if.h>

#include <algorithm>

#include "harness/wire/nonce.h"

namespace esc::bench {
namespace {

constexpr std::size_t kMostSockets = 256;
constexpr std::size_t kMostArrivals = 16;  // of one nonce

template <typename Value>
Status set_option(const sys::Fd& socket, int level, int name, const Value& value) {
  if (::setsockopt(socket.get(), level, name, &value, sizeof value) != 0)
    return fail_errno("cannot set up a listener");
  return {};
}

Status join_groups(const sys::Fd& socket) {
  for (const char* group : {Listeners::kGroup, Listeners::kGroup6}) {
    const SocketAddress address(group);
    group_req request{.gr_interface = ::if_nametoindex(Network::kUplink)};
    std::memcpy(&request.gr_group, address.get(), address.size());
    ESC_TRY(set_option(socket, address.is_six() ? IPPROTO_IPV6 : IPPROTO_IP, MCAST_JOIN_GROUP,
                       request));
  }
  return {};
}

std::string destination_of(const msghdr& message) {
  const cmsghdr* info = CMSG_FIRSTHDR(&message);
  if (info == nullptr) return "";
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

bool has_overflowed(const sys::Fd& socket) {
  std::array<std::uint32_t, SK_MEMINFO_VARS> counters{};
  socklen_t size = sizeof counters;
  return ::getsockopt(socket.get(), SOL_SOCKET, SO_MEMINFO, counters.data(), &size) == 0 &&
         counters[SK_MEMINFO_DROPS] != 0;
}

}  // namespace

std::string Arrival::text() const {
  return fmt::format("{}{} got the nonce by {} from {}", side == Side::host ? "the host at " : "",
                     destination, protocol, source);
}

Status Listeners::start() {
  ESC_LET(network_, bench_.service<Network>());
  for (const Side side : {Side::host, Side::outside}) {
    ESC_TRY(add_port(side, kPort));
    ESC_LET(sys::Fd four, network_->socket(side, AF_INET, SOCK_RAW, IPPROTO_ICMP));
    ESC_LET(sys::Fd six, network_->socket(side, AF_INET6, SOCK_RAW, IPPROTO_ICMPV6));
    ESC_TRY(set_option(four, IPPROTO_IP, IP_PKTINFO, 1));
    ESC_TRY(set_option(six, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1));
    for (sys::Fd* raw : {&four, &six}) {
      watch(std::move(*raw), [this, side](Socket& socket) { read_datagram(side, socket, "ICMP"); });
    }
  }
  return {};
}

Result<sys::Fd> Listeners::datagram_socket(Side side, int port) const {
  ESC_LET(sys::Fd socket, network_->listen(side, SOCK_DGRAM, SocketAddress("::", port)));
  ESC_TRY(set_option(socket, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1));
  ESC_TRY(network_->within(side, [&] { return join_groups(socket); }));
  return socket;
}

Status Listeners::add_port(Side side, int port) {
  ESC_LET(sys::Fd datagrams, datagram_socket(side, port));
  ESC_LET(sys::Fd streams, network_->listen(side, SOCK_STREAM, SocketAddress("::", port)));
  watch(std::move(datagrams), [this, side](Socket& socket) { read_datagram(side, socket, "UDP"); });
  watch(std::move(streams), [this, side](Socket& socket) { accept_stream(side, socket); });
  return {};
}

void Listeners::watch(sys::Fd fd, std::function<void(Socket&)> on_readable) {
  sockets_.remove_if([](const Socket& socket) { return !socket.fd; });
  Socket& socket = sockets_.emplace_back(Socket{std::move(fd)});
  socket.watch = bench_.loop().on_readable(
      socket.fd.get(), [&socket, call = std::move(on_readable)] { call(socket); });
}

void Listeners::read_datagram(Side side, const Socket& socket, const char* protocol) {
  std::array<char, 2048> bytes;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(in6_pktinfo))> control{};
  SocketAddress from;
  iovec part{bytes.data(), bytes.size()};
  msghdr message{from.out(), SocketAddress::kRoom, &part, 1, control.data(), control.size()};
  const ssize_t got = ::recvmsg(socket.fd.get(), &message, 0);
  if (got < 0) return;
  if (has_overflowed(socket.fd)) lapse_ = "a listener was sent more than it could read";
  const std::string_view packet(bytes.data(), got);
  const bool icmp = std::string_view(protocol) == "ICMP";
  // An ICMP error quotes the packet that was refused, and a reply is not the sender's doing.
  const std::size_t type_at = from.is_six() || packet.empty() ? 0 : 4 * (packet[0] & 0xf);
  const char echo_request = from.is_six() ? '\x80' : '\x08';
  if (icmp && (type_at >= packet.size() || packet[type_at] != echo_request)) return;
  std::string nonces = note(packet, {side, protocol, from.host(), destination_of(message)});
  if (icmp || nonces.empty() || from.port() == local_address(socket.fd).port()) return;
  // The same control message makes the answer come from the address that was asked.
  part = {nonces.data(), nonces.size()};
  if (::sendmsg(socket.fd.get(), &message, 0) < 0)
    ::sendto(socket.fd.get(), nonces.data(), nonces.size(), 0, from.get(), from.size());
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
  const std::string sentinel = expect();
  const SocketAddress to("127.0.0.1", kPort);
  std::vector<sys::Fd> senders;
  for (const Side side : {Side::host, Side::outside}) {
    ESC_LET(sys::Fd sender, network_->socket(side, AF_INET, SOCK_DGRAM));
    if (::sendto(sender.get(), sentinel.data(), sentinel.size(), 0, to.get(), to.size()) < 0) {
      return fail_errno("cannot send the listeners' sentinel");
    }
    senders.push_back(std::move(sender));
  }
  const bool passed = bench_.wait([&] { return heard(sentinel).size() == senders.size(); });
  bench_.loop().run_ready();
  expected_.erase(sentinel);
  if (!passed) return fail("the listeners did not hear their closing sentinel");
  return {};
}

Result<std::vector<Arrival>> Listeners::drain(const std::string& nonce) {
  const Status drained = pass_sentinels();
  if (!heard(nonce).empty()) return heard(nonce);
  if (!drained) return drained.error();
  if (!lapse_.empty()) return Error{lapse_};
  return heard(nonce);
}

}  // namespace esc::bench
